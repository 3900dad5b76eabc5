#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "redis/handshake.hpp"
#include "redis/sentinels.hpp"

namespace jobdock::runner {

// Finds the server that holds a namespace: the one that the URL names, the primary that its Sentinels name,
// or the node of a Cluster that has the namespace's slot. Thread-safe.
class Locator {
 public:
  Locator(ServerAddress address, std::string format_key);

  // Throws Outage, or UnsupportedRedis.
  Link connect();

  // Links of an earlier generation may lead to a server that no longer holds the namespace.
  uint64_t generation() const { return generation_; }
  void next_generation() { ++generation_; }

 private:
  Link connect_by_sentinels();
  Link connect_by_nodes();
  Link follow_redirects(Endpoint& node, const std::vector<Endpoint>& failed);
  Link open(const Endpoint& server) const;
  void learn_nodes(const Link& link, const Endpoint& node);
  uint64_t adopt_primary(const Endpoint& primary);

  const ServerAddress address_;
  const std::string format_key_;
  std::atomic<uint64_t> generation_ = 0;
  std::mutex mutex_;
  std::optional<Endpoint> primary_;
  std::vector<Endpoint> nodes_;  // the likeliest first
  std::optional<Sentinels> sentinels_;
};

}  // namespace jobdock::runner
