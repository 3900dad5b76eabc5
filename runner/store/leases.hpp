// A host holds its jobs under one lease. When that runs out, any other host takes the jobs back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redis/redis.hpp"

namespace jobdock::runner {

struct Heartbeat {
  std::string lease;
  Millis length;
  std::string description;  // of the host, as JSON
  bool first = false;
};

// Returns nothing if the lease is lost; otherwise the id of the published routes, or "" if there are none.
std::optional<std::string> renew_lease(Redis& redis, const Heartbeat& heartbeat);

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

}  // namespace jobdock::runner
