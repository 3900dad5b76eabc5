#include "deploy/fleet.hpp"

#include <algorithm>
#include <tuple>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "store/published_routes.hpp"

namespace jobdock::runner {
namespace {

// Each version that a live host has loaded, once for each host.
std::vector<PluginView> versions_of(const Fleet& fleet, const std::string& plugin) {
  std::vector<PluginView> versions;
  for (const HostView& host : fleet.live) {
    for (const PluginView* version : {host.active(plugin), host.canary(plugin)}) {
      if (version != nullptr) versions.push_back(*version);
    }
  }
  return versions;
}

// A host of the first release decides nothing, so its build ranks just above the one that it replaced.
int64_t rank_of(const Fleet& fleet, const std::vector<PluginView>& versions, const PluginView& version) {
  const Decision decision = fleet.decision_on(version.sha256);
  if (decision.state != Decision::State::none) return decision.rank;
  int64_t rank = 0;
  for (const PluginView& other : versions) {
    const bool is_beside = version.state == "canary" && other.host == version.host && other.state != "canary";
    if (is_beside || other.label() == version.previous) rank = fleet.decision_on(other.sha256).rank + 1;
  }
  return rank;
}

std::optional<PluginView> highest(const Fleet& fleet, const std::vector<PluginView>& versions) {
  if (versions.empty()) return std::nullopt;
  return std::ranges::max(versions, {}, [&](const PluginView& version) {
    const Decision::State state = fleet.decision_on(version.sha256).state;
    return std::tuple(state != Decision::State::ended && state != Decision::State::allowed,
                      rank_of(fleet, versions, version), version.sha256, version.state == "canary",
                      !version.previous.empty());
  });
}

// One that a host runs beside this build, and that nobody has ended.
std::optional<PluginView> canary_beside(const Fleet& fleet, const PluginView& build) {
  std::vector<PluginView> canaries;
  for (const HostView& host : fleet.live) {
    const PluginView* canary = host.canary(build.name);
    if (canary == nullptr || host.active(build.name)->sha256 != build.sha256) continue;
    if (fleet.decision_on(canary->sha256).state == Decision::State::canary) canaries.push_back(*canary);
  }
  return highest(fleet, canaries);
}

Intent intent_for(const Fleet& fleet, const std::string& plugin) {
  std::vector<PluginView> versions = versions_of(fleet, plugin);
  std::erase_if(versions, [&](const PluginView& version) {
    return fleet.decision_on(version.sha256).state == Decision::State::banned;
  });
  const std::optional<PluginView> top = highest(fleet, versions);
  if (!top) return {};
  const Decision decision = fleet.decision_on(top->sha256);
  const auto lacks_it = [&](const HostView& host) {
    return !host.is_starting && host.active(plugin) == nullptr;
  };
  if (fleet.decision_on(removal_subject(plugin)).rank > decision.rank &&
      std::ranges::any_of(fleet.live, lacks_it))
    return {};

  Intent intent{.active = top, .canary = canary_beside(fleet, *top)};
  if (top->state == "canary" && !decision.is_promotion()) {
    std::erase_if(versions, [&](const PluginView& version) {
      return version.state == "canary" || version.sha256 == top->sha256;
    });
    if (!versions.empty()) intent = {.active = highest(fleet, versions), .canary = top};
  }
  if (intent.canary) {
    const int percent = fleet.decision_on(intent.canary->sha256).percent;
    if (percent != 0) intent.canary->percent = percent;
  }
  return intent;
}

std::string describe_versions(const PluginView& active, const PluginView* canary) {
  if (canary == nullptr) return active.label();
  return cat(active.label(), " with the canary ", canary->label(), " on ", canary->percent, "%");
}

// A host that keeps to some queues needs only their plugins.
bool needs(const HostView& host, const PluginView& plugin, const Routes& routes) {
  for (const auto& [name, event] : routes.events) {
    for (const Listener& listener : event.listeners) {
      if (host.workers.contains(listener.queue) && std::ranges::count(plugin.jobs, listener.job) != 0)
        return true;
    }
  }
  return host.serves_all_queues;
}

// Empty if it does not differ.
std::string difference(const Fleet& fleet, const HostView& host, const std::string& plugin,
                       const Routes& routes) {
  const Intent& intent = fleet.intents.at(plugin);
  const std::string intended =
      intent.active ? describe_versions(*intent.active, intent.canary ? &*intent.canary : nullptr) : "";
  const PluginView* active = host.active(plugin);
  if (active == nullptr)
    return intent.active && needs(host, *intent.active, routes) ? "is missing, and should be at " + intended
                                                                : "";

  const std::string actual = describe_versions(*active, host.canary(plugin));
  if (actual == intended && active->state != "standby") return "";
  const bool is_banned = fleet.decision_on(host.newest(plugin)->sha256).state == Decision::State::banned;
  return cat(active->state == "standby" ? "stands by at " : "is at ", actual,
             is_banned ? ", which was rolled back" : "",
             intent.active ? ", and should be at " + intended
             : is_banned   ? ""
                           : ", and was removed");
}

const Intent& known_intent(const Fleet& fleet, const std::string& plugin) {
  const auto found = fleet.intents.find(plugin);
  if (found == fleet.intents.end()) throw Refused(unknown_name("plugin", plugin, names_of(fleet.intents)));
  return found->second;
}

void refuse_another(const Fleet& fleet, const PluginView& build, const std::string& version,
                    std::string_view role) {
  if (build.sha256.starts_with(version)) return;
  std::vector<std::string> hosts;
  for (const PluginView& held : versions_of(fleet, build.name)) {
    if (held.sha256 == build.sha256) hosts.push_back(held.host);
  }
  throw Refused(cat("the version has changed: ", role, " of plugin ", quote(build.name), " is ",
                    build.label(), ", on ", join(hosts, ", "), ", and not ", version,
                    "; see `jobdock deploy list`"));
}

// A rollback that is repeated, or comes while the only host with the bad build is down, must not go on to the
// good build.
void refuse_after_later_change(const Fleet& fleet, const Decisions& all, const PluginView& newest) {
  using enum Decision::State;
  const std::vector<PluginView> versions = versions_of(fleet, newest.name);
  for (const auto& [sha256, later] : all) {
    if (later.plugin != newest.name || sha256 == newest.sha256) continue;
    if (later.rank < fleet.decision_on(newest.sha256).rank || later.state == ended || later.state == allowed)
      continue;
    const std::string label = label_of(later.version, sha256);
    const auto holds_it = [&](const PluginView& held) {
      return held.label() == label || held.previous == label;
    };
    if (later.state != banned && std::ranges::any_of(versions, holds_it)) continue;
    throw Refused(cat("the last change of plugin ", quote(newest.name), " was ",
                      later.state == banned ? cat("the rollback of ", label)
                                            : cat("to ", label, ", which no live host has"),
                      "; to roll back ", newest.label(), ", name it with --version"));
  }
}

}  // namespace

Decision Fleet::decision_on(const std::string& subject) const {
  const auto found = decisions.find(subject);
  return found == decisions.end() ? Decision() : found->second;
}

std::pair<RunCounts, RunCounts> Fleet::compare(const PluginView& canary) const {
  std::pair<RunCounts, RunCounts> counts;
  for (const HostView& host : live) {
    const PluginView* own = host.canary(canary.name);
    if (own == nullptr || own->sha256 != canary.sha256) continue;
    counts.first.add(own->counts);
    counts.second.add(host.active(canary.name)->counts);
  }
  return counts;
}

bool Fleet::has_other_version(const std::string& plugin, const std::string& sha256,
                              const Names& queues) const {
  const auto has_other = [&](const HostView& host) {
    const PluginView* active = host.active(plugin);
    return host.state == "running" && active != nullptr && active->state == "active" &&
           active->sha256 != sha256 && decision_on(active->sha256).state != Decision::State::banned;
  };
  return std::ranges::any_of(live, has_other) && std::ranges::all_of(queues, [&](const std::string& queue) {
           return std::ranges::any_of(
               live, [&](const HostView& host) { return has_other(host) && host.workers.contains(queue); });
         });
}

bool Fleet::is_established(const std::string& plugin, const std::string& sha256) const {
  const auto intent = intents.find(plugin);
  if (intent == intents.end() || !intent->second.active || intent->second.active->sha256 != sha256)
    return false;
  int balance = 0;
  for (const HostView& host : live) {
    if (const PluginView* active = host.active(plugin)) balance += active->sha256 == sha256 ? 1 : -1;
  }
  return balance >= 0;
}

Fleet read_fleet(Redis& redis) {
  Fleet fleet{read_hosts(redis)};
  Names subjects;
  for (const HostView& host : fleet.live) {
    for (const PluginView& plugin : host.plugins)
      subjects.insert({plugin.sha256, removal_subject(plugin.name)});
  }
  fleet.decisions = read_decisions(redis, subjects);
  const std::shared_ptr<const Revision> in_force = fetch_routes(redis);
  if (in_force) fleet.revision = in_force->id;
  compare_hosts(fleet, in_force ? in_force->routes : Routes());
  return fleet;
}

void compare_hosts(Fleet& fleet, const Routes& routes) {
  for (const HostView& host : fleet.live) {
    for (const PluginView& plugin : host.plugins) {
      if (!fleet.intents.contains(plugin.name)) fleet.intents[plugin.name] = intent_for(fleet, plugin.name);
    }
  }
  for (HostView& host : fleet.live) {
    if (fleet.has_other_routes(host))
      host.differs.push_back(
          cat("its bindings are revision ", host.revision, ", and ", fleet.revision, " is in force"));
    if (host.is_starting) continue;
    for (const auto& [plugin, intent] : fleet.intents) {
      const std::string text = difference(fleet, host, plugin, routes);
      if (!text.empty()) host.differs.push_back(cat("plugin ", quote(plugin), " ", text));
    }
  }
}

PluginView canary_to_promote(const Fleet& fleet, const std::string& plugin, const std::string& version) {
  const std::optional<PluginView>& newest = known_intent(fleet, plugin).newest();
  if (newest) refuse_another(fleet, *newest, version, "the newest build");
  const auto awaits_it = [&](const PluginView& held) {
    return held.sha256 == newest->sha256 && held.state != "active";
  };
  if (!newest || std::ranges::none_of(versions_of(fleet, plugin), awaits_it))
    throw Refused(cat("plugin ", quote(plugin), " has no canary"));
  return *newest;
}

PluginView build_to_roll_back(const Fleet& fleet, const Decisions& all, const std::string& plugin,
                              const std::string& version) {
  const std::optional<PluginView>& newest = known_intent(fleet, plugin).newest();
  if (newest) refuse_another(fleet, *newest, version, "the newest build");
  const auto has_earlier = [&](const PluginView& held) {
    if (held.sha256 == newest->sha256) return !held.previous.empty();
    return fleet.decision_on(held.sha256).state != Decision::State::banned;
  };
  if (!newest || std::ranges::none_of(versions_of(fleet, plugin), has_earlier))
    throw Refused(cat("plugin ", quote(plugin), " has no earlier version to roll back to"));

  if (version.empty()) refuse_after_later_change(fleet, all, *newest);
  return *newest;
}

}  // namespace jobdock::runner
