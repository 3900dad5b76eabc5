#include "simulation/plain_scenario.hpp"

#include <utility>

#include "model/text.hpp"

namespace jobdock::simulation {

PlainScenario::PlainScenario(World& world) : world_(world) {
  redis_.fences_epochs = world.planted != PlantedFault::redis_ignores_epochs;
  redis_.observer = {.notified = [this] { world_.notify_hosts(); },
                     .acknowledged = [this](const Record& job, const Ack& ack) { on_ack(job, ack); },
                     .recovered = [this](const Record& job) { on_recovery(job); }};
}

void PlainScenario::add_jobs() {
  for (int count = world_.any(1, world_.one_in(30) ? 600 : 8); count > 0; --count) {
    const std::string job = world_.keeps_order
                                ? "Plain"
                                : std::array{"Plain", "Plain", "Keyed", "Batch", "Rare"}.at(world_.any(0, 4));
    // Neighbours often share an idempotency key.
    const std::string key = job == "Keyed" ? cat(jobs_.size() / 20, "-", world_.any(0, 2)) : "";
    const Millis delay(world_.one_in(10) ? world_.any(1, 2000) : 0);
    jobs_.push_back({key, world_.keeps_order && delay == Millis(0)});
    redis_.enqueue({.id = cat(jobs_.size() - 1), .job = job, .data = cat(R"({"key":")", key, R"("})")},
                   delay);
  }
}

void PlainScenario::on_start(const Record& job, const std::string& lease, Token token) {
  Job& known = find(job);
  const std::string* held = redis_.held(lease, token);
  require(held != nullptr && decode_record(*held).id == job.id,
          "a job starts only under the lease that holds it", job.id);
  require(!known.is_running, "a job runs in one place at a time", job.id);
  require(!known.has_ended && !known.unacknowledged, "an outcome is lost only with its lease", job.id);
  require(job.due_ms <= redis_.now_ms, "no job starts early", job.id);
  require(job.attempts == known.charged, "only an attempt that ended in a retry is charged", job.id);
  if (!known.key.empty()) {
    require(!done_keys_.contains(known.key), "a key that is done runs no more", job.id);
    require(running_keys_.insert(known.key).second, "one job of a key runs at a time", job.id);
  }
  known.is_running = true;
  if (std::exchange(known.has_started, true) || !known.keeps_order) return;
  while (!jobs_[next_in_order_].keeps_order) ++next_in_order_;
  require(&known == &jobs_[next_in_order_++], "one worker starts jobs in their order", job.id);
}

void PlainScenario::on_end(const Record& job, std::optional<Outcome::Kind> outcome) {
  Job& known = find(job);
  known.is_running = false;
  known.unacknowledged = outcome;
  running_keys_.erase(known.key);
}

void PlainScenario::on_request(const QueueRequest& request) const {
  if (!redis_.is_current(request)) return;
  for (const Ack* ack : request.acks.acks()) {
    require(ack->record == nullptr || redis_.held(request.lease, ack->token) != nullptr,
            "a job that its host is sure of is held");
  }
}

Ack::Kind PlainScenario::ack_for(Outcome::Kind outcome, int charged) {
  switch (outcome) {
    case Outcome::Kind::done: return Ack::Kind::done;
    case Outcome::Kind::discard: return Ack::Kind::discarded;
    case Outcome::Kind::postpone: return Ack::Kind::later;
    case Outcome::Kind::retry: return charged < tries ? Ack::Kind::later : Ack::Kind::failed;
    case Outcome::Kind::fail: break;
  }
  return Ack::Kind::failed;
}

void PlainScenario::on_ack(const Record& job, const Ack& ack) {
  Job& known = find(job);
  require(!known.is_running, "a job that runs stays held", job.id);
  const std::optional<Outcome::Kind> outcome = std::exchange(known.unacknowledged, std::nullopt);
  if (outcome) {
    known.charged += outcome == Outcome::Kind::retry ? 1 : 0;
    require(ack.kind == ack_for(*outcome, known.charged), "a job's ack is that of its outcome", job.id);
  } else if (ack.kind == Ack::Kind::done) {
    require(done_keys_.contains(known.key), "a job that has not run is done only as a duplicate", job.id);
  } else {
    require(ack.kind != Ack::Kind::discarded && (ack.kind != Ack::Kind::failed || job.recoveries >= 5),
            "a job that has not run fails only for its recoveries", job.id);
  }
  if (ack.kind == Ack::Kind::done && !known.key.empty()) done_keys_.insert(known.key);
  if (ack.kind != Ack::Kind::done && ack.kind != Ack::Kind::discarded && ack.kind != Ack::Kind::failed)
    return;
  require(!std::exchange(known.has_ended, true), "a job ends once", job.id);
  ++ended_;
}

void PlainScenario::on_recovery(const Record& job) {
  Job& known = find(job);
  require(!known.is_running, "a job has stopped before its lease lets go of it", job.id);
  known.unacknowledged.reset();
}

void PlainScenario::after_step() {
  require(redis_.unfinished() + ended_ == jobs_.size(), "every job is in one place, or has ended");
}

}  // namespace jobdock::simulation
