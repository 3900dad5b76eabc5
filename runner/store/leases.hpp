// A host holds its jobs under one lease. When that runs out, any other host takes the jobs back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/names.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

struct Heartbeat {
  std::string lease;
  Millis length;
  std::string description;  // of the host, as JSON
  bool first = false;
  std::string identity;  // what is remembered of the host if it dies, as JSON. It never changes
};

// Returns false if the lease is lost.
bool renew_lease(Redis& redis, const Heartbeat& heartbeat);

// For a host that stops, and so has not died.
void forget_host(Redis& redis, const std::string& identity);

struct Recovery {
  std::string lease;
  std::string queue;
  int64_t jobs = 0;
};

// One bounded step of taking back the jobs of a lease that ran out, other than `own`. Returns nothing
// once no such lease is left.
std::optional<Recovery> reap_expired_lease(Redis& redis, const std::string& own);

// Ends a stopping host's lease. The jobs that it still holds go back as they were.
void end_lease(Redis& redis, const std::string& lease);

struct LiveHost {
  std::string lease;
  std::string description;
};

std::vector<LiveHost> live_hosts(Redis& redis);

struct KnownHosts {
  int64_t now_ms = 0;
  std::vector<LiveHost> live;
  // By identity: of the live hosts, and of those that died in the last day. The first release leaves none.
  ByName<int64_t> last_seen_ms;
};

KnownHosts known_hosts(Redis& redis);

}  // namespace jobdock::runner
