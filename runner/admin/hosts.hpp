// The running hosts and their plugins, as the hosts describe themselves with each heartbeat.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

// One version of a plugin on one host.
struct PluginView {
  std::string name;
  std::string version;
  std::string sha256;
  std::vector<std::string> jobs;
  std::string host;
  std::string state;     // "active", "canary" or "refused"
  int64_t percent = 0;   // of a canary
  std::string error;     // of a refused file
  std::string previous;  // the version that a rollback of an active one would bring back
  int64_t runs = 0;
  int64_t failures = 0;
  double mean_ms = 0;
};

struct HostView {
  std::string lease;
  std::string name;
  int64_t pid = 0;
  std::string version;
  std::string started_at;
  std::string url;
  std::string state;          // "running" or "draining"
  std::string stalled;        // why a queue cannot move there; empty if all can
  std::string revision;       // of the routes in its own files
  bool files_differ = false;  // from the published revision, by which all hosts route
  ByName<int64_t> workers;    // by queue
  std::vector<PluginView> plugins;
  std::string last_reload = "null";  // as JSON
  std::string last_rollback = "null";
};

// By name.
std::vector<HostView> list_hosts(Redis& redis);

// By name and host, so that a canary follows the version that it would replace.
std::vector<PluginView> list_plugins(Redis& redis);

std::string to_json(const std::vector<HostView>& hosts);
std::string to_json(const std::vector<PluginView>& plugins);

}  // namespace jobdock::runner
