// The first words on a connection, and what an error reply means.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "model/errors.hpp"
#include "redis/connection.hpp"

namespace jobdock::runner {

// The server is well, and objects to the call itself. Only the caller can tell whether that may pass.
struct RedisRefusal : Outage {
  using Outage::Outage;
};

// A connection that has logged in.
struct Link {
  enum class Mode : uint8_t { standalone, cluster, sentinel };

  std::unique_ptr<Connection> connection;
  std::string name;  // of the server, for messages
  Mode mode = Mode::standalone;
  bool is_replica = false;
  uint64_t generation = 0;  // the Locator's

  // Both throw Outage; ask() also for an error reply.
  Reply exchange(const Words& words) const;
  Reply ask(const Words& words) const { return accept(exchange(words)); }
  // Throws the fitting kind of Outage for an error reply, and returns any other.
  Reply accept(Reply reply) const;
};

// Connects to `server` with the address's login and TLS. Throws Outage, or UnsupportedRedis.
Link log_in(ServerAddress address, const Endpoint& server);

// Whether it is an error of that kind, such as "NOSCRIPT".
bool is_error(const Reply& reply, std::string_view code);

// Whether the server does not offer a simple command, or not to this user. Each cloud has its own words for
// it.
bool is_refusal(const Reply& reply);

// Whether a Cluster node has refused a call, unrun, because its slot is on its way to another node.
inline bool is_migrating(const Reply& reply) {
  return is_error(reply, "ASK") || is_error(reply, "TRYAGAIN");
}

}  // namespace jobdock::runner
