#include "pool/roster.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

bool has(const std::vector<Crew*>& crews, const Crew* crew) {
  return std::ranges::count(crews, crew) != 0;
}

// A patient job waits for a process that is slow to start, since parking would lose what is known about it.
bool can_run(const std::optional<Target>& target, Instant now, bool patient = false) {
  return target && (target->crew->is_available(now) || (patient && target->crew->error().empty()));
}

// A canary that has crashed gets no more jobs, even before the host has rolled it back.
bool canary_can_run(const JobKind& kind, Instant now) {
  return can_run(kind.canary, now) && !kind.canary->version->score.crashed();
}

}  // namespace

void Roster::prepare(PoolPlan plan, Instant now) {
  next_plan_ = std::move(plan);
  next_crews_.clear();
  const Bindings& bindings = *next_plan_.bindings;
  for (const auto& [name, rollout] : next_plan_.lineup) {
    bool is_needed = is_in_use(name);
    for (const Bindings::Use& use : bindings.uses)
      is_needed |= use.queue == site_.queue && rollout.provides(use.job);
    for (const VersionPtr& version : rollout.serving()) {
      Crew& crew = crew_for(version, next_plan_);
      if (is_needed) crew.start(now);
      next_crews_.push_back(&crew);
    }
  }
  disband_unlisted();
}

Crew& Roster::crew_for(const VersionPtr& version, const PoolPlan& plan) {
  Recipe recipe{version, version->settings(*plan.bindings), plan.queue(site_.queue).isolate, plan.folder};
  for (Crew& crew : crews_) {
    if (!crew.is_disbanded() && crew.recipe() == recipe) return crew;
  }
  return crews_.emplace_back(site_, std::move(recipe));
}

bool Roster::is_in_use(const std::string& plugin) const {
  return std::ranges::any_of(serving_, [&](const Crew* crew) {
    return crew->is_started() && crew->recipe().version->name == plugin;
  });
}

std::optional<ByName<std::string>> Roster::preparation() const {
  ByName<std::string> failures;
  for (const Crew* crew : next_crews_) {
    if (has(serving_, crew) || !crew->is_started() || crew->is_complete()) continue;
    if (crew->error().empty()) return std::nullopt;
    // With no older version to keep, a shortage is waited out, and the other queues go ahead.
    const std::string& plugin = crew->recipe().version->name;
    if (!crew->lacks_resources() || is_in_use(plugin)) failures[plugin] = crew->error();
  }
  return failures;
}

std::string Roster::obstacle(Instant now) const {
  for (const Crew* crew : serving_) {
    if (crew->is_available(now) || crew->error().empty()) continue;
    const VersionPtr& version = crew->recipe().version;
    // The active version takes a canary's share.
    if (version == plan_.lineup.at(version->name).canary) continue;
    // Anybody may ask whether a host is ready, and a plugin's own words may hold a secret.
    return cat("cannot start plugin ", quote(version->name),
               crew->lacks_resources() ? ": " + crew->error() : "; the log says why");
  }
  return "";
}

void Roster::commit() {
  plan_ = std::exchange(next_plan_, {});
  serving_ = std::exchange(next_crews_, {});
  config_ = plan_.queue(site_.queue);
  autoscaler_.limit(config_.workers, config_.most_workers);
  disband_unlisted();

  ByName<std::shared_ptr<JobKind>> kinds;
  for (Crew* crew : serving_) {
    const VersionPtr& version = crew->recipe().version;
    const Rollout& rollout = plan_.lineup.at(version->name);
    for (size_t handler = 0; const std::string& job : version->jobs()) {
      std::shared_ptr<JobKind>& kind = kinds[job];
      if (!kind)
        kind = std::make_shared<JobKind>(
            JobKind{.config = bindings().job(job), .canary_percent = rollout.percent});
      if (const auto old = kinds_.find(job); old != kinds_.end()) kind->pace = old->second->pace;
      if (!version->manifest.handlers[handler].takes_batch) kind->config.batch.reset();
      (version == rollout.canary ? kind->canary : kind->active) = Target{version, handler++, crew};
    }
  }
  kinds_ = std::move(kinds);
}

void Roster::disband() {
  serving_.clear();
  next_crews_.clear();
  kinds_.clear();
  disband_unlisted();
}

void Roster::disband_unlisted() {
  for (Crew& crew : crews_) {
    if (!has(serving_, &crew) && !has(next_crews_, &crew)) crew.disband();
  }
  crews_.remove_if([](const Crew& crew) { return crew.is_gone(); });
}

bool Roster::assign(HeldJob& job, Instant now) {
  const auto found = kinds_.find(job.record.job);
  if (found == kinds_.end()) return false;
  JobKind& kind = *found->second;
  const bool has_active = can_run(kind.active, now, job.is_marked());
  const bool has_canary = canary_can_run(kind, now) && !job.failed_on_canary;
  if (job.kind == found->second && (job.on_canary ? has_canary : has_active)) return true;

  job.kind = found->second;
  job.on_canary = has_canary && (!kind.active || (kind.canary_credit += kind.canary_percent) >= 100);
  if (job.on_canary) kind.canary_credit %= 100;
  return job.on_canary || has_active;
}

std::vector<std::string_view> Roster::runnable(Instant now) const {
  std::vector<std::string_view> jobs;
  for (const auto& [name, kind] : kinds_) {
    if (kind->active ? can_run(kind->active, now) : canary_can_run(*kind, now)) jobs.emplace_back(name);
  }
  return jobs;
}

void Roster::watch(Poller& poller) const {
  for (const Crew& crew : crews_) crew.watch(poller);
}

void Roster::update(const Poller& poller, Instant now, Returns& returns) {
  for (Crew& crew : crews_) crew.update(poller, now, returns);
  crews_.remove_if([](const Crew& crew) { return crew.is_gone(); });
}

void Roster::maintain(Instant now) {
  for (Crew* crew : serving_) crew->maintain(workers(), config_.max_memory, now);
  for (Crew* crew : next_crews_) {
    if (has(serving_, crew)) continue;
    const QueueConfig& next = next_plan_.queue(site_.queue);
    crew->maintain(scaled_to_ > 0 ? scaled_to_ : std::clamp(workers(), next.workers, next.most_workers), 0,
                   now);
  }
}

int Roster::busy_lanes() const {
  int busy = 0;
  for (const Crew& crew : crews_) busy += crew.busy_lanes();
  return busy;
}

void Roster::take_back(Returns& returns) {
  for (Crew& crew : crews_) crew.take_back(returns);
}

void Roster::kill_busy(std::string_view reason) {
  for (Crew& crew : crews_) crew.kill_busy(reason);
}

void Roster::list_tokens(std::vector<Token>& tokens) const {
  for (const Crew& crew : crews_) crew.list_tokens(tokens);
}

}  // namespace jobdock::runner
