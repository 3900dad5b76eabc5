#include "pool/dispatcher.hpp"

#include <algorithm>
#include <array>

#include "model/errors.hpp"

namespace jobdock::runner {
namespace {

// After the drain's deadline: for killed processes to end, and for their jobs to go back.
constexpr Millis drain_overtime = std::chrono::seconds(1);
// Redis serves nobody else during a claim, which takes it a few microseconds a job.
constexpr size_t max_claim_jobs = 500;

bool is_failure(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::retry || outcome.kind == Outcome::Kind::fail;
}

Attempts::Result result_of(Ending::Kind ending, Outcome::Kind outcome) {
  if (ending == Ending::Kind::done) return Attempts::done;
  if (ending == Ending::Kind::discarded) return Attempts::discarded;
  if (ending == Ending::Kind::failed) return Attempts::failed;
  return outcome == Outcome::Kind::postpone ? Attempts::postponed : Attempts::retried;
}

}  // namespace

bool Dispatcher::is_drained(Instant now) const {
  return is_draining() &&
         ((!roster_.has_processes() && ledger_.empty()) || now >= drain_deadline_ + drain_overtime);
}

std::string Dispatcher::obstacle(Instant now) const {
  if (is_serving(now)) return roster_.obstacle(now);
  return supply_.error().empty() ? "is waiting for Redis" : "is waiting for Redis: " + supply_.error();
}

void Dispatcher::watch(Poller& poller) const {
  const Instant now = Clock::now();
  roster_.watch(poller);
  if (is_draining())
    poller.wake_by(now < drain_deadline_ ? drain_deadline_ : drain_deadline_ + drain_overtime);
  if (!roster_.has_plan() || is_shedding_) return;

  supply_.watch(poller, jobs_wanted(false, now) > 0);
  poller.wake_by(roster_.autoscaler().next_decision());
  if (supply_.is_open() && !ledger_.empty()) poller.wake_by(now);
  if (may_start_jobs(now))
    poller.wake_by(free_workers() == 0 ? backlog_.stale_at() : backlog_.next_batch_due());
  // So that a host that was frozen learns at once whether its running jobs are still its own.
  if (site_.lease.is_valid(now) && roster_.busy_lanes() > 0) poller.wake_by(site_.lease.deadline().get());
}

void Dispatcher::turn(const Poller& poller) {
  Instant now = Clock::now();
  Returns returns;
  roster_.update(poller, now, returns);
  if (is_draining()) roster_.disband();
  if (now >= drain_deadline_) roster_.kill_busy("the host is stopping, and its \"shutdown\" time is over");
  roster_.maintain(now);
  if (!roster_.has_plan()) return;

  // Workers get their next run before Redis hears of their last, so that they work during the exchange.
  const bool freed_a_worker = returns.freed_a_worker;
  receive(std::move(returns), now);
  if (supply_.is_outdated()) abandon_lease();
  lend(now);
  visit_redis(poller, freed_a_worker);

  now = Clock::now();
  roster_.maintain(now);
  lend(now);
  autoscale(now);
}

void Dispatcher::receive(Returns returns, Instant now) {
  for (const Token token : returns.lasting) ledger_.mark_running(token);
  while (!returns.ended.empty()) conclude(returns.ended, returns.unfinished, now);
  if (is_shedding_) {
    ledger_.refuse_all();
    is_shedding_ = roster_.busy_lanes() > 0;
    return;
  }
  // The plan, or the health of a crew, may have changed since these were assigned.
  for (HeldJobs& jobs : std::array{std::move(returns.unfinished), backlog_.take_all()}) {
    if (is_draining()) {
      ledger_.give_back(std::move(jobs));
    } else {
      backlog_.add(reception_.reassign(std::move(jobs), now), now);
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
    Log::Lines lines(site_.log);
    log_interruption(lines, site_.queue, job.record,
                     "it was signalled to stop, and then said: " + job.outcome->text);
    return transfer(ended, ended.begin(), again);
  }
  version.score.add_run(job.run_time, failed);
  job.kind->pace.observe(job.run_time);
  pace_.observe(job.run_time);

  if (failed && job.on_canary && job.kind->active) {
    Log::Lines lines(site_.log);
    log_job(lines, Severity::warn, "job runs again on the old version, as the canary failed it", site_.queue,
            job.record, {{"error", job.outcome->text}});
    job.failed_on_canary = true;
    transfer(ended, ended.begin(), again);
    return;
  }
  const double chance =
      job.outcome->kind == Outcome::Kind::done ? 0 : std::uniform_real_distribution()(random_);
  const Outcome::Kind outcome = job.outcome->kind;
  const int64_t now_ms = supply_.time_ms(now);
  Verdict verdict = judge_attempt(job.record, std::move(*job.outcome),
                                  {job.kind->config, site_.queue, version.manifest.version, now_ms, chance});
  const Nanos wait_time = std::clamp(Millis(now_ms - job.record.due_ms), Millis(0), max_duration) -
                          (now - std::min(job.started, now));
  counters_.of(job.record)
      .count(result_of(verdict.ending.kind, outcome), std::max(wait_time, Nanos(0)), job.run_time);
  ledger_.close(ended, std::move(verdict));
}

void Dispatcher::lend(Instant now) {
  if (is_draining() || supply_.is_paused()) {
    Returns taken;
    roster_.take_back(taken);
    if (!is_shedding_) ledger_.give_back(std::move(taken.unfinished));
    ledger_.give_back(backlog_.take_all());
  }
  if (!may_start_jobs(now)) return;
  backlog_.lend({.free_workers = free_workers(),
                 .in_order = roster_.workers() == 1,
                 .more_coming = supply_.has_jobs(now)},
                now);
  if (free_workers() == 0) ledger_.give_back(backlog_.take_stale(now));
}

void Dispatcher::autoscale(Instant now) {
  const int before = roster_.workers();
  const bool lacks_workers = may_start_jobs(now) && free_workers() == 0;
  const int64_t ready =
      static_cast<int64_t>(backlog_.size()) + (supply_.has_jobs(now) ? supply_.waiting() : 0);
  // Other hosts may have taken what was waiting, which rings no bell.
  if (now >= roster_.autoscaler().next_decision()) supply_.expect_news();
  roster_.autoscaler().observe(
      {roster_.busy_lanes(), lacks_workers ? ready : 0, Millis(supply_.time_ms(now) - last_due_ms_)}, now);
  if (roster_.workers() == before) return;
  site_.log.info("queue scaled", {{"queue", site_.queue}, {"workers", roster_.workers()}});
  roster_.maintain(now);
}

// A run for each worker that is free. While runs keep ending, the jobs for the next few milliseconds are also
// claimed `in_advance`: none, if a few workers run slow jobs.
size_t Dispatcher::jobs_wanted(bool in_advance, Instant now) const {
  if (!may_start_jobs(now) || backlog_.is_full()) return 0;
  size_t enough = free_workers();
  if (roster_.config().start_interval == Nanos(0)) {
    const size_t ahead = in_advance ? pace_.throughput(roster_.workers()) : 0;
    enough = std::min(enough * pace_.run_size() + ahead, max_run_jobs);
  }
  return std::min(std::max(enough - std::min(enough, backlog_.size()), backlog_.missing()), max_claim_jobs);
}

void Dispatcher::visit_redis(const Poller& poller, bool in_advance) {
  try {
    supply_.update(poller);
    if (!supply_.is_open() && !is_shedding_ && supply_.can_open(Clock::now())) reconcile();
    if (supply_.is_open()) exchange(in_advance);
  } catch (const Outage& error) {
    supply_.interrupt(error.what(), Clock::now());
  } catch (const LeaseLost&) {
    abandon_lease();
  }
}

void Dispatcher::exchange(bool in_advance) {
  const Instant now = Clock::now();
  ClaimRequest request{.start_interval = roster_.config().start_interval, .runnable = roster_.runnable(now)};
  if (!std::ranges::equal(request.runnable, runnable_)) {
    // Parked jobs may have become runnable.
    runnable_.assign(request.runnable.begin(), request.runnable.end());
    supply_.expect_news();
  }
  const size_t wanted = jobs_wanted(in_advance, now);
  if (ledger_.empty() && !supply_.has_news(now) && (wanted == 0 || !supply_.has_jobs(now))) return;

  const Ledger::Page page = ledger_.next_page();
  request.count = page.is_last ? wanted : 0;
  is_claiming_ = request.count > 0;
  Claim claim = supply_.exchange(page.endings, request);
  ledger_.confirm(page);
  roster_.scale(claim.workers);
  HeldJobs admitted = reception_.admit(std::move(claim), supply_.session(), now);
  if (!admitted.empty()) last_due_ms_ = admitted.back().record.due_ms;
  backlog_.add(std::move(admitted), Clock::now());
  is_claiming_ = false;
}

// Nobody knows what the last call before an outage did. All that Redis holds for us goes back, but for the
// jobs that have started.
void Dispatcher::reconcile() {
  const std::vector<Token> held = supply_.open();
  backlog_.take_all();
  std::vector<Token> known;
  roster_.list_tokens(known);
  ledger_.list_tokens(known);
  std::ranges::sort(known);
  for (const Token token : held) {
    if (!std::ranges::binary_search(known, token)) ledger_.give_back(token);
  }
}

// Other hosts have the jobs by now.
void Dispatcher::abandon_lease() {
  supply_.forget_lease();
  backlog_.take_all();
  ledger_.refuse_all();
  roster_.kill_busy("the lease was lost");
  is_shedding_ = roster_.busy_lanes() > 0;
}

}  // namespace jobdock::runner
