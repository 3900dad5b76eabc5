// The hosts and their plugins, as they describe themselves with each heartbeat.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/names.hpp"
#include "pool/plugin_set.hpp"

namespace jobdock::runner {

class Redis;

// One version of a plugin on one host.
struct PluginView {
  std::string label() const { return label_of(version, sha256); }

  std::string name;
  std::string version;
  std::string sha256;
  std::vector<std::string> jobs;
  std::string host;
  std::string state;     // "active", "canary", "standby" or "refused"
  int64_t percent = 0;   // of a canary
  std::string error;     // of a refused file
  std::string previous;  // the label of the version that a rollback of an active one would bring back
  RunCounts counts;
};

struct HostView {
  // The version that a host runs on most jobs, or stands by with; null if it has none.
  const PluginView* active(const std::string& plugin) const;
  const PluginView* canary(const std::string& plugin) const;
  // The canary, or else the active one.
  const PluginView* newest(const std::string& plugin) const;

  std::string lease;
  std::string name;
  int64_t pid = 0;
  std::string version;
  std::string started_at;
  std::string url;
  std::string state;         // "running", "draining", "silent" or "gone"
  int64_t last_seen_ms = 0;  // 0 for a host of the first release
  bool is_starting = false;  // and has not loaded its plugins yet
  std::string stalled;       // why a queue cannot move there; empty if all can
  std::string revision;      // of the routes in its own files
  ByName<int64_t> workers;   // by queue
  bool serves_all_queues = true;
  std::vector<PluginView> plugins;
  std::string last_reload = "null";  // as JSON
  std::string last_rollback = "null";

  std::vector<std::string> differs;  // from what is intended: see deploy/fleet.hpp
};

// Each list is by name.
struct HostViews {
  int64_t now_ms = 0;
  std::vector<HostView> live;
  std::vector<HostView> gone;  // in the last day
};

HostViews read_hosts(Redis& redis);

}  // namespace jobdock::runner
