#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <string>

#include "support/assertions.hpp"
#include "support/redis.hpp"

namespace jobdock::test {

// A Cluster of two nodes, of which one holds only the slot of a key. It is up once the constructor returns.
struct SplitCluster {
  explicit SplitCluster(const std::string& key) {
    const int slot = owner.call({"CLUSTER", "KEYSLOT", key});
    owner.call({"CLUSTER", "ADDSLOTS", std::to_string(slot)});
    other.call(
        {"CLUSTER", "ADDSLOTSRANGE", "0", std::to_string(slot - 1), std::to_string(slot + 1), "16383"});
    const std::string port = owner.address().substr(owner.address().find(':') + 1);
    other.call({"CLUSTER", "MEET", "127.0.0.1", port, std::to_string(buses[0].number())});
    wait_until("the Cluster is up", [&] {
      return mentions(owner.call({"CLUSTER", "INFO"}), {"state:ok"}) &&
             mentions(other.call({"CLUSTER", "INFO"}), {"state:ok"});
    });
  }

  static Arguments options(const ReservedPort& bus) {
    return {"--cluster-enabled", "yes", "--cluster-port", std::to_string(bus.number())};
  }

  std::array<ReservedPort, 2> buses;
  RedisServer owner{options(buses[0])};
  RedisServer other{options(buses[1])};
};

}  // namespace jobdock::test
