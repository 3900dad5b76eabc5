// What the commands and routes show of hosts, of their plugins, and of past deploys.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/fleet.hpp"
#include "store/deploys.hpp"

namespace jobdock::runner {

// By name. With `all`, those that are gone follow.
std::vector<HostView> list_hosts(const Fleet& fleet, bool all);

struct PluginEntry : PluginView {
  bool is_intended = false;
  int64_t promote_at_ms = 0;  // of a canary; 0: only by a command
  std::string obstacle;       // why it has not been promoted, though that time has come
};

// By name and host, so that a canary follows the version that it would replace.
std::vector<PluginEntry> list_plugins(const Fleet& fleet);

struct Ban {
  std::string sha256;
  Decision decision;
};

// Newest first.
std::vector<Ban> list_bans(Redis& redis);

// Newest first. Throws BadInput for a limit below 1.
std::vector<DeployRecord> list_deploys(Redis& redis, std::optional<int64_t> limit);

std::string to_json(const std::vector<HostView>& hosts, const Fleet& fleet);
std::string to_json(const std::vector<PluginEntry>& plugins);
std::string to_json(const std::vector<Ban>& bans);
std::string to_json(const std::vector<DeployRecord>& deploys);

}  // namespace jobdock::runner
