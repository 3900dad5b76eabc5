// Moves one queue's jobs along: from Redis to the workers, and their outcomes back to Redis. It is one
// thread's work, done in turns.
#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "model/counters.hpp"
#include "model/record.hpp"
#include "pool/dispatch/claim_filter.hpp"
#include "pool/dispatch/fetcher.hpp"
#include "pool/dispatch/pending_acks.hpp"
#include "pool/dispatch/ready_jobs.hpp"
#include "pool/plan.hpp"
#include "pool/workers/supervisor.hpp"

namespace jobdock::runner {

class QueueCounters {
 public:
  explicit QueueCounters(const PoolContext& context) : context_(context) {}

  AttemptCounter& of(const Record& job) {
    // An on_failure job carries the names of the listener that it answers, and is none of that one's work.
    const std::string_view event = job.compensates ? std::string_view() : job.event;
    const std::string_view listener = job.compensates ? std::string_view() : job.listener;
    // Jobs come in streaks, or in the order of an event's listeners, so the search starts at the last find.
    for (size_t left = entries_.size(); left > 0; --left) {
      const auto& [labels, counter] = entries_[last_];
      if (labels.listener == listener && labels.job == job.job && labels.event == event) return *counter;
      if (++last_ == entries_.size()) last_ = 0;
    }
    const JobLabels labels{context_.queue, std::string(job.job), std::string(event), std::string(listener)};
    last_ = entries_.size();
    return *entries_.emplace_back(Entry{labels, &context_.counters.of(labels)}).counter;
  }

 private:
  struct Entry {
    JobLabels labels;
    AttemptCounter* counter;
  };

  const PoolContext& context_;
  std::vector<Entry> entries_;
  size_t last_ = 0;
};

// Each job goes from the Fetcher through the ClaimFilter to ReadyJobs, then to a WorkerSlot, and its outcome
// through PendingAcks back to the Fetcher.
class Dispatcher {
 public:
  explicit Dispatcher(const PoolContext& context)
      : context_(context),
        supervisor_(context),
        fetcher_(context),
        acks_(context),
        filter_(context, supervisor_, acks_) {}

  // Plans may change before a turn, and at no other time.
  Supervisor& supervisor() { return supervisor_; }
  // Starts no more jobs. Those that still run at the deadline are killed, and go back uncharged.
  void drain(Instant deadline) { drain_deadline_ = std::min(drain_deadline_, deadline); }
  bool is_draining() const { return drain_deadline_ != never; }
  bool is_drained(Instant now) const;
  // Whether it is in touch with Redis, under a lease that holds.
  bool is_serving(Instant now) const { return fetcher_.is_open() && context_.lease.is_valid(now); }
  // Why the queue cannot move, to follow its name; empty if it can.
  std::string stall_reason(Instant now) const;
  // Whether Redis may hold jobs for it.
  bool holds_jobs() const {
    return is_claiming_ || supervisor_.busy_workers() > 0 || ready_.size() > 0 || !acks_.empty();
  }

  // Call prepare_wait() before each wait, and turn() after it.
  void prepare_wait(Poller& poller) const;
  void turn(const Poller& poller);

 private:
  bool may_start_jobs(Instant now) const {
    return is_serving(now) && !is_draining() && !fetcher_.is_paused();
  }
  int free_workers() const { return std::max(0, supervisor_.workers() - supervisor_.busy_workers()); }
  size_t jobs_wanted(bool in_advance, Instant now) const;

  void receive(ReturnedJobs returned, Instant now);
  void conclude(HeldJobs& ended, HeldJobs& again, Instant now);
  void assign(Instant now);
  void autoscale(Instant now);

  void call_redis(const Poller& poller, bool in_advance);
  void exchange(bool in_advance);
  void reconcile();
  void abandon_lease();

  const PoolContext& context_;
  Supervisor supervisor_;
  Fetcher fetcher_;
  ReadyJobs ready_;
  PendingAcks acks_;
  ClaimFilter filter_;
  QueueCounters counters_{context_};

  RunTimeEstimate estimate_;           // over all jobs of the queue
  std::vector<std::string> runnable_;  // as of the last exchange
  int64_t last_due_ms_ = 0;            // of the job that was claimed last
  bool is_claiming_ = false;           // stays set if the claim's answer is lost
  bool awaits_lost_jobs_ = false;      // workers still have jobs of a lease that is lost
  Instant drain_deadline_ = never;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace jobdock::runner
