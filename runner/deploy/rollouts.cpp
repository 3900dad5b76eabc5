#include "deploy/rollouts.hpp"

#include "deploy/fleet.hpp"
#include "deploy/reloader.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// Hosts that come to the same conclusion about the same decision share one record.
Deploy own_deploy(const std::string& action, const PluginVersion& build, const Decision& last,
                  std::string reason) {
  return {
      .cause = {cat(action, ":", build.copy->sha256, ":", last.rank), action, host_name(), std::move(reason)},
      .plugin = build.name,
      .sha256 = build.copy->sha256};
}

// A host that follows late adds its report to the record of the deploy that decided.
Deploy deploy_of(const Decision& decision, const std::string& action, const PluginVersion& build) {
  Deploy deploy = own_deploy(action, build, {}, decision.reason);
  if (!decision.deploy.empty()) deploy.cause.key = decision.deploy;
  deploy.cause.who = decision.who.empty() ? "an older release" : decision.who;
  return deploy;
}

DeployReport untouched(const Deploy& deploy) {
  return {
      .notes{about_plugin(deploy.plugin, cat("the newest build here is not ", deploy.sha256.substr(0, 8)))}};
}

}  // namespace

DeployReport Rollouts::promote(const Deploy& deploy) {
  const PluginSet plugins = switcher_.plan().plugins;
  const auto found = plugins.find(deploy.plugin);
  if (found == plugins.end() || found->second.newest()->copy->sha256 != deploy.sha256)
    return untouched(deploy);
  const DeployedPlugin& deployed = found->second;
  const Decision decision = decisions_.on(deploy.sha256);
  std::optional<std::string> fault;
  if (deployed.canary && !decision.is_promotion())
    fault = rollback_reason(deployed.canary->stats.counts(), deployed.active->stats.counts());
  if (decision.state == Decision::State::banned) fault = decision.reason;
  if (fault) return {.refusals{about_plugin(deploy.plugin, "its canary is being rolled back: " + *fault)}};

  DeployReport report = change(deploy.plugin, deployed.promoted());
  if (!report.refusals.empty()) return report;
  if (!decision.is_promotion())
    decisions_.decide(deploy.sha256, deploy.decision(Decision::State::active, *deployed.newest()));
  log_.info("canary promoted", {{"plugin", deploy.plugin}, {"version", deployed.newest()->label()}});
  return report;
}

DeployReport Rollouts::roll_back(const Deploy& deploy) {
  const PluginSet plugins = switcher_.plan().plugins;
  const auto found = plugins.find(deploy.plugin);
  if (found == plugins.end() || found->second.newest()->copy->sha256 != deploy.sha256)
    return untouched(deploy);
  const DeployedPlugin& deployed = found->second;
  const VersionPtr build = deployed.newest();

  DeployedPlugin earlier = deployed.rolled_back();
  earlier.stands_by = !deployed.latest_change() &&
                      read_fleet(redis_).has_other_version(build->name, deploy.sha256, queues_of(*build));
  DeployReport report = change(deploy.plugin, earlier);
  if (!report.refusals.empty()) {
    log_.error("rollback refused", {{"plugin", deploy.plugin}, {"error", join(report.refusals, "; ")}});
    return report;
  }
  if (!deployed.latest_change()) {
    report.notes.push_back(
        about_plugin(deploy.plugin, "this host has no earlier version; give it a good build, and reload"));
  }
  Decision ban = decisions_.on(deploy.sha256);
  if (ban.state != Decision::State::banned) {
    ban = deploy.decision(Decision::State::banned, *build);
    if (ban.reason.empty()) ban.reason = "by `jobdock plugin rollback`";
    decisions_.decide(deploy.sha256, ban);
  }
  rollbacks_.add(deploy.plugin, ban.reason);
  log_.info("plugin rolled back",
            {{"plugin", deploy.plugin}, {"version", build->label()}, {"reason", ban.reason}});
  return report;
}

std::optional<Rollouts::Step> Rollouts::judge(const std::string& plugin) {
  const DeployedPlugin deployed = switcher_.plan().plugins.at(plugin);
  if (!deployed.canary) return std::nullopt;
  const auto fault = rollback_reason(deployed.canary->stats.counts(), deployed.active->stats.counts());
  if (!fault) return std::nullopt;
  return roll_back_canary(deployed, *fault);
}

std::optional<Rollouts::Step> Rollouts::follow(const std::string& plugin) {
  const DeployedPlugin deployed = switcher_.plan().plugins.at(plugin);
  const VersionPtr build = deployed.newest();
  const Decision decision = decisions_.on(build->copy->sha256);
  if (refused_.contains(decision.encode())) return std::nullopt;

  std::optional<Step> step;
  if (!deployed.latest_change()) {
    step = follow_standby(deployed, decision);
  } else if (decision.state == Decision::State::banned) {
    const Deploy deploy = deploy_of(decision, "rollback", *build);
    step = {deploy, roll_back(deploy)};
  } else if (deployed.canary) {
    step = follow_canary(deployed, decision);
  }
  if (step && !step->report.refusals.empty()) refused_.insert(decision.encode());
  return step;
}

std::optional<Rollouts::Step> Rollouts::follow_canary(const DeployedPlugin& deployed,
                                                      const Decision& decision) {
  const PluginVersion& build = *deployed.canary;
  if (decision.is_promotion()) {
    const Deploy deploy = deploy_of(decision, "promote", build);
    return Step{deploy, promote(deploy)};
  }
  if (decision.state != Decision::State::canary) return std::nullopt;
  if (decision.percent != deployed.percent) {
    DeployedPlugin shared = deployed;
    shared.percent = decision.percent;
    return Step{deploy_of(decision, "reload", build), change(build.name, shared)};
  }

  // No single host may have seen enough of it.
  const Fleet fleet = read_fleet(redis_);
  const auto [canary, active] = fleet.compare({.name = build.name, .sha256 = build.copy->sha256});
  if (const auto fault = rollback_reason(canary, active)) return roll_back_canary(deployed, *fault);
  if (decision.promote_at_ms == 0 || fleet.now_ms < decision.promote_at_ms ||
      promotion_obstacle(canary, active))
    return std::nullopt;
  return promote_unasked(deployed, cat("it held until ", format_time(decision.promote_at_ms), ", over ",
                                       plural(canary.runs, "run")));
}

std::optional<Rollouts::Step> Rollouts::follow_standby(const DeployedPlugin& deployed,
                                                       const Decision& decision) {
  const PluginVersion& build = *deployed.active;
  using enum Decision::State;
  const bool is_restricted = decision.state == canary || decision.state == banned;
  // An outage below leaves it out, so that the others get their time to come back.
  const auto last_look = unserved_since_.extract(build.name);
  bool stands_by = false;
  if (is_restricted || (deployed.stands_by && (decision.state == ended || decision.state == allowed))) {
    const Fleet fleet = read_fleet(redis_);
    stands_by = fleet.has_other_version(build.name, build.copy->sha256, queues_of(build));
    if (!stands_by) {
      const Instant since = unserved_since_[build.name] = last_look ? last_look.mapped() : Clock::now();
      const bool is_alone = Clock::now() > since + grace_;
      if (is_alone && decision.state == canary &&
          !fleet.has_other_version(build.name, build.copy->sha256, {}))
        return promote_unasked(deployed, "no host has the version before it any more");
      stands_by = deployed.stands_by && !is_alone;
    }
  }
  if (stands_by == deployed.stands_by) return std::nullopt;
  return Step{deploy_of(decision, "reload", build),
              change(build.name, {.active = deployed.active, .stands_by = stands_by})};
}

Rollouts::Step Rollouts::roll_back_canary(const DeployedPlugin& deployed, const std::string& fault) {
  const PluginVersion& build = *deployed.canary;
  const Decision decision = decisions_.on(build.copy->sha256);
  const Deploy deploy = decision.state == Decision::State::banned
                            ? deploy_of(decision, "rollback", build)
                            : own_deploy("rollback", build, decision, fault);
  Step step{deploy, roll_back(deploy)};
  if (step.report.refusals.empty())
    log_.error("canary rolled back", {{"plugin", build.name}, {"version", build.label()}, {"error", fault}});
  return step;
}

Rollouts::Step Rollouts::promote_unasked(const DeployedPlugin& deployed, const std::string& reason) {
  const VersionPtr build = deployed.newest();
  const Deploy deploy = own_deploy("promote", *build, decisions_.on(build->copy->sha256), reason);
  return {deploy, promote(deploy)};
}

// A bound job that the other build lacks then waits, since a rollback must not be held up.
DeployReport Rollouts::change(const std::string& plugin, const DeployedPlugin& deployed) {
  const PoolPlan plan = switcher_.plan();
  const bool is_rollback = deployed.newest() != plan.plugins.at(plugin).newest();
  const ChangeResult result =
      switcher_.make({.bindings = plan.bindings,
                      .edit = [&](Proposal& proposal) { proposal.change(plugin, deployed); },
                      .may_drop_jobs = is_rollback});
  DeployReport report{.changes = result.changes};
  if (is_rollback) report.notes = result.unmet;
  for (const auto& [name, cause] : result.refusals)
    report.refusals.push_back(
        about_plugin(name, (is_rollback ? "its earlier version cannot serve: " : "") + cause));
  return report;
}

// Those of this host to which the build's jobs are bound.
Names Rollouts::queues_of(const PluginVersion& build) const {
  const std::shared_ptr<const Bindings> bindings = switcher_.plan().bindings;
  const Names served = switcher_.queues_of(*bindings);
  Names queues;
  for (const Bindings::Use& use : bindings->uses) {
    if (served.contains(use.queue) && build.handler(bindings->handler_of(use.job))) queues.insert(use.queue);
  }
  return queues;
}

}  // namespace jobdock::runner
