#include "store/durability.hpp"

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// Nil if the server hides the command, as clouds do.
Reply ask_if_offered(Redis& redis, Words words) try {
  return redis.command(std::move(words));
} catch (const Outage&) {
  return {};
}

}  // namespace

std::vector<std::string> durability_warnings(Redis& redis) {
  const Reply settings =
      ask_if_offered(redis, {"CONFIG", "GET", "maxmemory-policy", "appendonly", "appendfsync"});
  const Reply role = ask_if_offered(redis, {"ROLE"});
  const auto setting = [&](std::string_view name, const char* if_hidden) -> std::string {
    for (size_t at = 0; at + 1 < settings.list.size(); at += 2) {
      if (settings[at].text == name) return settings[at + 1].text;
    }
    return if_hidden;
  };

  std::vector<std::string> warnings;
  if (setting("maxmemory-policy", "").empty() || setting("appendonly", "").empty()) {
    warnings.emplace_back(
        "Redis does not show its settings; make sure that maxmemory-policy is noeviction and appendonly is "
        "yes");
  }
  if (const std::string policy = setting("maxmemory-policy", "noeviction"); policy != "noeviction") {
    warnings.push_back(cat("Redis has maxmemory-policy ", policy,
                           ", so when it is full it drops jobs or idempotency keys; set it to noeviction"));
  }
  if (setting("appendonly", "yes") != "yes") {
    warnings.emplace_back(
        "Redis has appendonly no, so its crash loses all since its last snapshot; set it to yes");
  } else if (const std::string fsync = setting("appendfsync", "always"); fsync != "always") {
    warnings.push_back(cat("Redis has appendfsync ", fsync,
                           ", so a power cut can lose its last writes; set it to always to lose none"));
  }
  if (role.list.size() == 3 && !role[2].list.empty()) {
    warnings.emplace_back("Redis has replicas, which lag behind it, so a failover can lose its last writes");
  }
  return warnings;
}

}  // namespace jobdock::runner
