// What all hosts are meant to run, and how each differs from that. Of the versions that live hosts have, the
// one that was decided on last is the intended one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "deploy/host_view.hpp"
#include "store/decisions.hpp"

namespace jobdock::runner {

// For one plugin. It has neither version if it was removed, or if all are banned.
struct Intent {
  const std::optional<PluginView>& newest() const { return canary ? canary : active; }

  std::optional<PluginView> active;
  std::optional<PluginView> canary;
};

struct Fleet : HostViews {
  Decision decision_on(const std::string& subject) const;
  bool has_other_routes(const HostView& host) const {
    return host.state != "gone" && !revision.empty() && host.revision != revision;
  }
  // The runs of a canary, and those of the versions beside it, over all hosts.
  std::pair<RunCounts, RunCounts> compare(const PluginView& canary) const;
  // Whether running hosts serve these queues with another version of the plugin than `sha256`, and no banned
  // one.
  bool has_other_version(const std::string& plugin, const std::string& sha256, const Names& queues) const;
  // Whether it is the intended build, and at least half of the plugin's hosts give it their jobs.
  bool is_established(const std::string& plugin, const std::string& sha256) const;

  std::string revision;  // of the routes in force
  Decisions decisions;   // on all that live hosts have
  ByName<Intent> intents;
};

Fleet read_fleet(Redis& redis);

// Fills in the intents, and each live host's `differs`. `routes` are those in force.
void compare_hosts(Fleet& fleet, const Routes& routes);

// The build that a promotion or a rollback is about: the plugin's newest change on any host. `version` is the
// start of its SHA-256, or empty. Both throw Refused, which says why there is none, or why it is another.
PluginView canary_to_promote(const Fleet& fleet, const std::string& plugin, const std::string& version);
PluginView build_to_roll_back(const Fleet& fleet, const Decisions& all, const std::string& plugin,
                              const std::string& version);

}  // namespace jobdock::runner
