#include "deploy/deployer.hpp"

#include "config/document.hpp"
#include "deploy/fleet.hpp"
#include "model/errors.hpp"
#include "model/ids.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis review_interval = std::chrono::seconds(1);

}  // namespace

Deployer::Deployer(const Config& config, Redis& redis, PlanSwitcher& switcher, RoutesPublisher& publisher,
                   KnownDecisions& decisions, PluginFaults& rollbacks, Announce announce, const Log& log)
    : redis_(redis),
      switcher_(switcher),
      publisher_(publisher),
      decisions_(decisions),
      announce_(std::move(announce)),
      log_(log),
      catalog_(config.setup.data / "plugins"),
      reloader_(config, redis, catalog_, switcher, publisher, decisions, log),
      rollouts_(redis, switcher, decisions, rollbacks, config.setup.grace(), log) {}

void Deployer::note_new_routes(const Routes& routes) {
  const auto turn = take_turn();
  const std::string own = publisher_.revision();
  const std::string subject = routes_subject(own);
  const std::string in_force = revision_in_force(redis_);
  const bool is_known =
      decisions_.on(subject).rank != 0 || read_decisions(redis_, {subject}).at(subject).rank != 0;
  if (is_known || in_force == own) return;
  if (Problems problems = obstacles_to(redis_, routes); !problems.empty())
    throw ConfigError(std::move(problems));
  if (!in_force.empty()) start_report_.changes = {describe_new_routes(in_force, own)};
}

// A start is a deploy only if it changes what all hosts are meant to run.
void Deployer::start() {
  const auto turn = take_turn();
  for (std::string& change : reloader_.start()) start_report_.changes.push_back(std::move(change));
  if (!start_report_.changes.empty())
    conclude({.cause = {IdSource().id(), "start", host_name(), "it started with new files"}}, start_report_);
  save();
}

DeployReport Deployer::carry_out(Deploy deploy) {
  const auto turn = take_turn();
  const bool is_reload = deploy.cause.action == "reload";
  DeployReport report = is_reload ? reloader_.reload(deploy) : change_plugin(deploy);
  if (deploy.at_ms != 0 && last_record_.now_ms > deploy.at_ms)
    report.notes.push_back(cat("waited for deploy ", last_record_.id, ", which was still under way here"));
  conclude(deploy, report);
  for (const std::string& note : report.notes) log_.warn(note);
  if (is_reload)
    log_.info("reloaded", {{"changes", report.changes.empty() ? "none" : join(report.changes, "; ")}});
  next_upkeep_ = Clock::now();
  return report;
}

DeployReport Deployer::change_plugin(Deploy& deploy) try {
  const bool is_promotion = deploy.cause.action == "promote";
  decisions_.share();
  if (deploy.sha256.empty()) {
    // The command of an older release, which other hosts may have carried out already.
    const Fleet fleet = read_fleet(redis_);
    deploy.sha256 = is_promotion
                        ? canary_to_promote(fleet, deploy.plugin, "").sha256
                        : build_to_roll_back(fleet, read_all_decisions(redis_), deploy.plugin, "").sha256;
  }
  return is_promotion ? rollouts_.promote(deploy) : rollouts_.roll_back(deploy);
} catch (const Refused& refusal) {
  return {.notes{refusal.what()}};
}

void Deployer::maintain() {
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn) return;
  take_steps(&Rollouts::judge);
  if (reloader_.retry_refused([this] { return waiting_ > 0; })) announce_();
  if (Clock::now() < next_upkeep_) return;

  next_upkeep_ = Clock::now() + review_interval;
  save();
  catalog_.sweep();
  send_records();
  if (reloader_.follow_removed_queues()) announce_();
  // A command that waits may be the very deploy that the host would follow.
  if (waiting_ == 0) take_steps(&Rollouts::follow);
}

void Deployer::take_steps(std::optional<Rollouts::Step> (Rollouts::*due_step)(const std::string&)) {
  for (const auto& [name, deployed] : switcher_.plan().plugins) {
    if (const std::optional<Rollouts::Step> step = (rollouts_.*due_step)(name))
      conclude(step->deploy, step->report);
  }
}

// Whoever learns of a deploy, from its record, its answer or the log, finds it in force.
void Deployer::conclude(const Deploy& deploy, const DeployReport& report) {
  {
    RecentDeploys::Entry entry{machine_time_ms(), report.shortened()};
    const std::scoped_lock lock(mutex_);
    if (deploy.cause.action == "reload" && deploy.plugin.empty()) recent_.reload = entry;
    if (deploy.cause.action == "rollback" && !(report.changes.empty() && report.refusals.empty())) {
      if (report.refusals.empty())
        entry.report.notes.push_back("why: " + decisions_.on(deploy.sha256).reason);
      recent_.rollback = entry;
    }
  }
  announce_();
  save();
  unrecorded_.push_back({deploy, report.shortened()});
  if (std::ssize(unrecorded_) > kept_deploys) unrecorded_.pop_front();
  try {
    send_records();
  } catch (const Outage&) {
    // maintain() sends them again.
  }
}

void Deployer::send_records() {
  for (; !unrecorded_.empty(); unrecorded_.pop_front()) {
    const auto& [deploy, report] = unrecorded_.front();
    last_record_ = record_deploy(redis_, deploy.cause, {{.report = {report, host_name()}}});
  }
}

void Deployer::save() try {
  const PluginSet plugins = switcher_.plan().plugins;
  Names subjects = reloader_.builds_in_files();
  subjects.insert(routes_subject(publisher_.revision()));
  for (const auto& [name, deployed] : plugins) {
    for (const VersionPtr& build : {deployed.previous, deployed.active, deployed.canary}) {
      if (build) decisions_.watch(*subjects.insert(build->copy->sha256).first);
    }
  }
  decisions_.keep_only(subjects);
  if (plugins != saved_plugins_) catalog_.save(plugins);
  saved_plugins_ = plugins;
  decisions_.save();
  saving_.succeeded();
} catch (const std::system_error& error) {
  saving_.failed(error.what());
}

std::unique_lock<std::mutex> Deployer::take_turn() {
  ++waiting_;
  std::unique_lock turn(turn_);
  --waiting_;
  if (switcher_.is_stopping()) throw Cancelled();
  return turn;
}

RecentDeploys Deployer::recent() const {
  const std::scoped_lock lock(mutex_);
  return recent_;
}

}  // namespace jobdock::runner
