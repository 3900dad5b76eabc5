#include "pool/backlog.hpp"

#include <algorithm>

#include "pool/crew.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis max_wait{100};
// How long a batch that is due still fills from a queue in which other jobs stand between its own.
constexpr Millis mixed_fill_time{10};
// Of the backlog, and of one run.
constexpr size_t max_bytes = size_t{16} << 20;

size_t batch_limit(const HeldJob& job) {
  return job.batch_limit > 0 ? std::min(job.batch_limit, job.kind->batch_size()) : job.kind->batch_size();
}

bool can_share_a_run(const HeldJob& first, const HeldJob& other) {
  if (first.target().crew != other.target().crew || first.alone != other.alone) return false;
  if (!first.kind->config.batch) return !other.kind->config.batch;
  return first.kind == other.kind && first.batch_limit == other.batch_limit;
}

// Going back would lose a job's mark, or start its batch's wait anew.
bool may_go_back(const HeldJob& job) {
  return !job.is_marked() && !job.kind->config.batch;
}

}  // namespace

void Backlog::add(HeldJobs jobs, Instant now) {
  for (HeldJob& job : jobs) job.waiting_since = std::min(job.waiting_since, now);
  const auto by_token = [](const HeldJob& left, const HeldJob& right) { return left.token < right.token; };
  if (!std::ranges::is_sorted(jobs, by_token)) jobs.sort(by_token);
  jobs_.merge(jobs, by_token);
}

void Backlog::lend(const Terms& terms, Instant now) {
  missing_ = 0;
  next_batch_due_ = never;
  std::vector<const HeldJob*> blocked;
  int free_workers = terms.free_workers;
  for (auto job = jobs_.begin(); job != jobs_.end() && free_workers > 0;) {
    if (std::ranges::any_of(blocked, [&](const HeldJob* other) { return can_share_a_run(*other, *job); })) {
      ++job;
      continue;
    }
    Lane* lane = job->target().crew->free_lane(job->alone, now);
    if (lane != nullptr && is_batch_ready(job, terms, now)) {
      lane->lend(take_run(job, terms), now);
      --free_workers;
    } else if (terms.in_order && lane == nullptr) {
      return;
    } else {
      blocked.push_back(&*job++);
    }
  }
}

bool Backlog::is_batch_ready(HeldJobs::iterator first, const Terms& terms, Instant now) {
  if (!first->kind->config.batch || first->is_marked() || is_full()) return true;
  const auto mates =
      std::count_if(first, jobs_.end(), [&](const HeldJob& job) { return can_share_a_run(*first, job); });
  if (static_cast<size_t>(mates) >= batch_limit(*first)) return true;
  const Instant due = first->waiting_since + first->kind->config.batch->wait;
  const bool fills =
      mates == std::distance(first, jobs_.end()) || now < first->waiting_since + mixed_fill_time;
  if (now >= due && !(terms.more_coming && fills)) return true;
  missing_ += batch_limit(*first) - mates;
  next_batch_due_ = std::min(next_batch_due_, due);
  return false;
}

// Leaves `first` at the first job that was passed over, or else after the run.
HeldJobs Backlog::take_run(HeldJobs::iterator& first, const Terms& terms) {
  const bool is_batch = first->kind->config.batch.has_value();
  const size_t limit = is_batch || first->alone ? batch_limit(*first) : max_run_jobs;
  HeldJobs run;
  Nanos time{0};
  size_t bytes = 0;
  for (auto job = first; job != jobs_.end() && run.size() < limit && bytes < max_bytes;) {
    if (!run.empty() && !can_share_a_run(run.front(), *job)) {
      if (terms.in_order && !is_batch) break;
      ++job;
      continue;
    }
    time += job->kind->pace.mean();
    if (!is_batch && !run.empty() && time > Pace::run_time) break;
    bytes += job->bytes.size();
    if (job == first) ++first;
    transfer(jobs_, job++, run);
  }
  return run;
}

bool Backlog::is_full() const {
  size_t bytes = 0;
  for (const HeldJob& job : jobs_) bytes += job.bytes.size();
  return bytes >= max_bytes;
}

Instant Backlog::stale_at() const {
  const auto oldest = std::ranges::find_if(jobs_, may_go_back);
  return oldest == jobs_.end() ? never : oldest->waiting_since + max_wait;
}

// All go together, or the younger would overtake the older.
HeldJobs Backlog::take_stale(Instant now) {
  HeldJobs stale;
  if (now < stale_at()) return stale;
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    const auto current = job++;
    if (may_go_back(*current)) transfer(jobs_, current, stale);
  }
  return stale;
}

HeldJobs Backlog::take_all() {
  missing_ = 0;
  next_batch_due_ = never;
  return std::exchange(jobs_, {});
}

}  // namespace jobdock::runner
