#include "pool/dispatch/ready_jobs.hpp"

#include <algorithm>
#include <utility>

#include "pool/dispatch/workers.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis max_wait{100};
// How long a batch that is due still fills from a queue in which other jobs stand between its own.
constexpr Millis mixed_fill_time{10};
// Of all that are ready, and of one assignment.
constexpr size_t max_ready_bytes = size_t{16} << 20;

size_t batch_limit(const HeldJob& job) {
  return job.batch_limit > 0 ? std::min(job.batch_limit, job.kind->batch_size()) : job.kind->batch_size();
}

bool can_share_an_assignment(const HeldJob& first, const HeldJob& other) {
  if (first.target().group != other.target().group || first.alone != other.alone) return false;
  if (!first.kind->config.batch) return !other.kind->config.batch;
  return first.kind == other.kind && first.batch_limit == other.batch_limit;
}

// Going back would lose a job's local state, or start its batch's wait anew.
bool may_go_back(const HeldJob& job) {
  return !job.has_local_state() && !job.kind->config.batch;
}

}  // namespace

void ReadyJobs::add(HeldJobs jobs, Instant now) {
  for (HeldJob& job : jobs) {
    job.waiting_since = std::min(job.waiting_since, now);
    bytes_ += job.bytes.size();
  }
  const auto by_token = [](const HeldJob& left, const HeldJob& right) { return left.token < right.token; };
  if (!std::ranges::is_sorted(jobs, by_token)) jobs.sort(by_token);
  jobs_.merge(jobs, by_token);
}

void ReadyJobs::assign(const Conditions& conditions, Instant now) {
  missing_ = 0;
  next_batch_due_ = never;
  std::vector<const HeldJob*> blocked;
  int free_workers = conditions.free_workers;
  for (auto job = jobs_.begin(); job != jobs_.end() && free_workers > 0;) {
    if (std::ranges::any_of(blocked,
                            [&](const HeldJob* other) { return can_share_an_assignment(*other, *job); })) {
      ++job;
      continue;
    }
    WorkerGroup& group = *job->target().group;
    const bool has_worker = group.has_free_worker(job->alone, now);
    if (has_worker && is_batch_ready(job, conditions, now)) {
      group.start(take_assignment(job, conditions), now);
      --free_workers;
    } else if (conditions.in_order && !has_worker) {
      return;
    } else {
      blocked.push_back(&*job++);
    }
  }
}

bool ReadyJobs::is_batch_ready(HeldJobs::iterator first, const Conditions& conditions, Instant now) {
  if (!first->kind->config.batch || first->has_local_state() || is_full()) return true;
  const auto companions = std::count_if(
      first, jobs_.end(), [&](const HeldJob& job) { return can_share_an_assignment(*first, job); });
  if (static_cast<size_t>(companions) >= batch_limit(*first)) return true;
  const Instant due = first->waiting_since + first->kind->config.batch->wait;
  const bool fills =
      companions == std::distance(first, jobs_.end()) || now < first->waiting_since + mixed_fill_time;
  if (now >= due && !(conditions.more_coming && fills)) return true;
  missing_ += batch_limit(*first) - companions;
  // One that is due waits only for the claim that is under way.
  if (now < due) next_batch_due_ = std::min(next_batch_due_, due);
  return false;
}

// Leaves `first` at the first job that was passed over, or else after the assignment.
HeldJobs ReadyJobs::take_assignment(HeldJobs::iterator& first, const Conditions& conditions) {
  const bool is_batch = first->kind->config.batch.has_value();
  const size_t limit =
      is_batch || first->alone || conditions.one_by_one ? batch_limit(*first) : max_assigned_jobs;
  HeldJobs taken;
  Nanos time{0};
  size_t bytes = 0;
  for (auto job = first; job != jobs_.end() && taken.size() < limit && bytes < max_ready_bytes;) {
    if (!taken.empty() && !can_share_an_assignment(taken.front(), *job)) {
      if (conditions.in_order && !is_batch) break;
      ++job;
      continue;
    }
    time += job->kind->estimate.mean();
    if (!is_batch && !taken.empty() && time > RunTimeEstimate::assignment_time) break;
    bytes += job->bytes.size();
    ++job->assignments;
    if (job == first) ++first;
    transfer(jobs_, job++, taken);
  }
  bytes_ -= bytes;
  return taken;
}

bool ReadyJobs::is_full() const {
  return bytes_ >= max_ready_bytes;
}

Instant ReadyJobs::stale_at() const {
  const auto oldest = std::ranges::find_if(jobs_, may_go_back);
  return oldest == jobs_.end() ? never : oldest->waiting_since + max_wait;
}

// All go together, or the younger would overtake the older.
HeldJobs ReadyJobs::take_stale(Instant now) {
  HeldJobs stale;
  if (now < stale_at()) return stale;
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    const auto current = job++;
    if (!may_go_back(*current)) continue;
    bytes_ -= current->bytes.size();
    transfer(jobs_, current, stale);
  }
  return stale;
}

HeldJobs ReadyJobs::take_all() {
  missing_ = 0;
  next_batch_due_ = never;
  bytes_ = 0;
  return std::exchange(jobs_, {});
}

}  // namespace jobdock::runner
