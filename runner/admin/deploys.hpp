// The commands that every host carries out on its own files. Each waits for all hosts, and throws Refused if
// none is running.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "admin/json_text.hpp"
#include "model/progress.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

struct HostReport {
  std::string host;
  std::vector<std::string> changes;
  std::vector<std::string> refusals;
  std::vector<std::string> notes;
};

struct FleetReport {
  std::vector<HostReport> hosts;  // by name
  std::string error;              // why the command failed; empty if it did not
};

// With `canary`, changed plugins get only that percentage of their jobs.
FleetReport reload_hosts(Redis& redis, std::optional<int64_t> canary, const std::stop_token& stop = {},
                         const OnProgress& progress = {});

// Both also fail if no host changed.
FleetReport promote_plugin(Redis& redis, const std::string& plugin, const std::stop_token& stop = {});
FleetReport roll_back_plugin(Redis& redis, const std::string& plugin, const std::stop_token& stop = {});

JsonObject to_json(const FleetReport& report);

}  // namespace jobdock::runner
