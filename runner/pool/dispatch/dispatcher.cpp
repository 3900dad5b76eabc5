#include "pool/dispatch/dispatcher.hpp"

#include <algorithm>
#include <array>

#include "model/errors.hpp"
#include "pool/dispatch/job_policy.hpp"

namespace jobdock::runner {
namespace {

// After the drain's deadline: for killed processes to end, and for their jobs to go back.
constexpr Millis drain_overtime = std::chrono::seconds(1);
// Redis serves nobody else during a claim, which takes it a few microseconds a job.
constexpr size_t max_claim_jobs = 500;

bool is_failure(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::retry || outcome.kind == Outcome::Kind::fail;
}

Attempts::Result result_of(Ack::Kind ack, Outcome::Kind outcome) {
  if (ack == Ack::Kind::done) return Attempts::done;
  if (ack == Ack::Kind::discarded) return Attempts::discarded;
  if (ack == Ack::Kind::failed) return Attempts::failed;
  return outcome == Outcome::Kind::postpone ? Attempts::postponed : Attempts::retried;
}

}  // namespace

bool Dispatcher::is_drained(Instant now) const {
  return is_draining() &&
         ((!supervisor_.has_processes() && acks_.empty()) || now >= drain_deadline_ + drain_overtime);
}

std::string Dispatcher::stall_reason(Instant now) const {
  if (is_serving(now)) return supervisor_.stall_reason(now);
  return fetcher_.error().empty() ? "is waiting for Redis" : "is waiting for Redis: " + fetcher_.error();
}

void Dispatcher::prepare_wait(Poller& poller) const {
  const Instant now = Clock::now();
  supervisor_.prepare_wait(poller);
  if (is_draining())
    poller.wake_by(now < drain_deadline_ ? drain_deadline_ : drain_deadline_ + drain_overtime);
  if (!supervisor_.has_plan() || awaits_lost_jobs_) return;

  fetcher_.prepare_wait(poller, jobs_wanted(false, now) > 0);
  poller.wake_by(supervisor_.autoscaler().next_decision());
  if (fetcher_.is_open() && !acks_.empty()) poller.wake_by(now);
  if (may_start_jobs(now)) poller.wake_by(free_workers() == 0 ? ready_.stale_at() : ready_.next_batch_due());
  // So that a host that was frozen learns at once whether its running jobs are still its own.
  if (context_.lease.is_valid(now) && supervisor_.busy_workers() > 0)
    poller.wake_by(context_.lease.deadline().get());
}

void Dispatcher::turn(const Poller& poller) {
  Instant now = Clock::now();
  ReturnedJobs returned;
  supervisor_.update(poller, now, returned);
  if (is_draining()) supervisor_.retire();
  if (now >= drain_deadline_)
    supervisor_.kill_busy("the host is stopping, and its \"shutdown\" time is over");
  supervisor_.maintain(now);
  if (!supervisor_.has_plan()) return;

  // Workers get their next assignment before Redis hears of their last, so that they work during the
  // exchange.
  const bool freed_a_worker = returned.freed_a_worker;
  receive(std::move(returned), now);
  if (fetcher_.is_outdated()) abandon_lease();
  assign(now);
  call_redis(poller, freed_a_worker);

  now = Clock::now();
  supervisor_.maintain(now);
  assign(now);
  autoscale(now);
}

void Dispatcher::receive(ReturnedJobs returned, Instant now) {
  for (const Token token : returned.long_running) acks_.mark_running(token);
  while (!returned.ended.empty()) conclude(returned.ended, returned.unfinished, now);
  if (awaits_lost_jobs_) {
    acks_.refuse_all();
    awaits_lost_jobs_ = supervisor_.busy_workers() > 0;
    return;
  }
  // The plan, or the health of a plugin's workers, may have changed since their handlers were chosen.
  for (HeldJobs& jobs : std::array{std::move(returned.unfinished), ready_.take_all()}) {
    if (is_draining()) {
      acks_.give_back(std::move(jobs));
    } else {
      ready_.add(filter_.choose_handlers(std::move(jobs), now), now);
    }
  }
}

// Takes the first job of `ended`.
void Dispatcher::conclude(HeldJobs& ended, HeldJobs& again, Instant now) {
  HeldJob& job = ended.front();
  const PluginVersion& version = *job.target().version;
  const bool failed = is_failure(*job.outcome);
  // A service manager may signal every process of the host, a handler's programs included.
  if (failed && job.was_signalled) {
    Log::Lines lines(context_.log);
    log_interruption(lines, context_.queue, job.record,
                     "it was signalled to stop, and then said: " + job.outcome->text);
    return transfer(ended, ended.begin(), again);
  }
  version.stats.add_run(job.run_time, failed);
  job.kind->estimate.observe(job.run_time);
  estimate_.observe(job.run_time);

  if (failed && job.on_canary && job.kind->active) {
    Log::Lines lines(context_.log);
    log_job(lines, Severity::warn, "job runs again on the old version, as the canary failed it",
            context_.queue, job.record, {{"error", job.outcome->text}});
    job.failed_on_canary = true;
    transfer(ended, ended.begin(), again);
    return;
  }
  const double chance =
      job.outcome->kind == Outcome::Kind::done ? 0 : std::uniform_real_distribution()(random_);
  const Outcome::Kind outcome = job.outcome->kind;
  const int64_t now_ms = fetcher_.time_ms(now);
  Ack ack = ack_for_attempt(job.record, std::move(*job.outcome),
                            {job.kind->config, context_.queue, version.manifest.version, now_ms, chance});
  const Nanos wait_time = std::clamp(Millis(now_ms - job.record.due_ms), Millis(0), max_duration) -
                          (now - std::min(job.started, now));
  counters_.of(job.record).count(result_of(ack.kind, outcome), std::max(wait_time, Nanos(0)), job.run_time);
  acks_.add(ended, std::move(ack));
}

void Dispatcher::assign(Instant now) {
  if (is_draining() || fetcher_.is_paused()) {
    ReturnedJobs taken;
    supervisor_.each_slot([&](WorkerSlot& slot) { slot.take_back(taken); });
    if (!awaits_lost_jobs_) acks_.give_back(std::move(taken.unfinished));
    acks_.give_back(ready_.take_all());
  }
  if (!may_start_jobs(now)) return;
  ready_.assign({.free_workers = free_workers(),
                 .in_order = supervisor_.workers() == 1,
                 .more_coming = fetcher_.has_jobs(now)},
                now);
  if (free_workers() == 0) acks_.give_back(ready_.take_stale(now));
}

void Dispatcher::autoscale(Instant now) {
  const int before = supervisor_.workers();
  const bool lacks_workers = may_start_jobs(now) && free_workers() == 0;
  const int64_t ready =
      static_cast<int64_t>(ready_.size()) + (fetcher_.has_jobs(now) ? fetcher_.waiting() : 0);
  // Other hosts may have taken what was waiting, of which Redis sends no notification.
  if (now >= supervisor_.autoscaler().next_decision()) fetcher_.check_soon();
  supervisor_.autoscaler().observe(
      {supervisor_.busy_workers(), lacks_workers ? ready : 0, Millis(fetcher_.time_ms(now) - last_due_ms_)},
      now);
  if (supervisor_.workers() == before) return;
  context_.log.info("queue scaled", {{"queue", context_.queue}, {"workers", supervisor_.workers()}});
  supervisor_.maintain(now);
}

// An assignment for each free worker. While those keep ending, the jobs for the next few milliseconds are
// also claimed `in_advance`: none, if a few workers run slow jobs.
size_t Dispatcher::jobs_wanted(bool in_advance, Instant now) const {
  if (!may_start_jobs(now) || ready_.is_full()) return 0;
  size_t enough = free_workers();
  if (supervisor_.config().start_interval == Nanos(0)) {
    const size_t ahead = in_advance ? estimate_.throughput(supervisor_.workers()) : 0;
    enough = std::min(enough * estimate_.assignment_size() + ahead, max_assigned_jobs);
  }
  return std::min(std::max(enough - std::min(enough, ready_.size()), ready_.missing()), max_claim_jobs);
}

void Dispatcher::call_redis(const Poller& poller, bool in_advance) {
  try {
    fetcher_.update(poller);
    if (!fetcher_.is_open() && !awaits_lost_jobs_ && fetcher_.can_open(Clock::now())) reconcile();
    if (fetcher_.is_open()) exchange(in_advance);
  } catch (const Outage& error) {
    fetcher_.interrupt(error.what(), Clock::now());
  } catch (const LeaseLost&) {
    abandon_lease();
  }
}

void Dispatcher::exchange(bool in_advance) {
  const Instant now = Clock::now();
  ClaimRequest request{.start_interval = supervisor_.config().start_interval,
                       .runnable = supervisor_.runnable(now)};
  if (!std::ranges::equal(request.runnable, runnable_)) {
    // Parked jobs may have become runnable.
    runnable_.assign(request.runnable.begin(), request.runnable.end());
    fetcher_.check_soon();
  }
  const size_t wanted = jobs_wanted(in_advance, now);
  if (acks_.empty() && !fetcher_.must_check(now) && (wanted == 0 || !fetcher_.has_jobs(now))) return;

  const PendingAcks::Page page = acks_.next_page();
  request.count = page.is_last ? wanted : 0;
  is_claiming_ = request.count > 0;
  Claim claim = fetcher_.exchange(page.acks, request);
  acks_.confirm(page);
  supervisor_.scale(claim.workers);
  HeldJobs runnable = filter_.filter(std::move(claim), fetcher_.session(), now);
  if (!runnable.empty()) last_due_ms_ = runnable.back().record.due_ms;
  ready_.add(std::move(runnable), Clock::now());
  is_claiming_ = false;
}

// Nobody knows what the last call before an outage did. All that Redis holds for us goes back, but for the
// jobs that have started.
void Dispatcher::reconcile() {
  const std::vector<Token> held = fetcher_.open();
  ready_.take_all();
  std::vector<Token> known;
  supervisor_.each_slot([&](const WorkerSlot& slot) { slot.list_tokens(known); });
  acks_.list_tokens(known);
  std::ranges::sort(known);
  for (const Token token : held) {
    if (!std::ranges::binary_search(known, token)) acks_.give_back(token);
  }
}

// Other hosts have the jobs by now.
void Dispatcher::abandon_lease() {
  fetcher_.forget_lease();
  ready_.take_all();
  acks_.refuse_all();
  supervisor_.kill_busy("the lease was lost");
  awaits_lost_jobs_ = supervisor_.busy_workers() > 0;
}

}  // namespace jobdock::runner
