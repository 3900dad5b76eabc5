// Moves one queue's jobs along: from Redis to the backlog, to the workers, to the ledger, and back to Redis.
// It is one thread's work, done in turns.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "pool/backlog.hpp"
#include "pool/ledger.hpp"
#include "pool/queue_counters.hpp"
#include "pool/reception.hpp"
#include "pool/roster.hpp"
#include "pool/supply.hpp"

namespace jobdock::runner {

class Dispatcher {
 public:
  explicit Dispatcher(const PoolSite& site)
      : site_(site), roster_(site), supply_(site), ledger_(site), reception_(site, roster_, ledger_) {}

  // Plans may change before a turn, and at no other time.
  Roster& roster() { return roster_; }
  // Starts no more jobs. Those that still run at the deadline are killed, and go back uncharged.
  void drain(Instant deadline) { drain_deadline_ = std::min(drain_deadline_, deadline); }
  bool is_draining() const { return drain_deadline_ != never; }
  bool is_drained(Instant now) const;
  // Whether it is in touch with Redis, under a lease that holds.
  bool is_serving(Instant now) const { return supply_.is_open() && site_.lease.is_valid(now); }
  // Why the queue cannot move, to follow its name; empty if it can.
  std::string obstacle(Instant now) const;
  // Whether Redis may hold jobs for it.
  bool holds_jobs() const {
    return is_claiming_ || roster_.busy_lanes() > 0 || backlog_.size() > 0 || !ledger_.empty();
  }

  // Call watch() before each wait, and turn() after it.
  void watch(Poller& poller) const;
  void turn(const Poller& poller);

 private:
  bool may_start_jobs(Instant now) const { return is_serving(now) && !is_draining() && !supply_.is_paused(); }
  int free_workers() const { return std::max(0, roster_.workers() - roster_.busy_lanes()); }
  size_t jobs_wanted(bool in_advance, Instant now) const;

  void receive(Returns returns, Instant now);
  void conclude(HeldJobs& ended, HeldJobs& again, Instant now);
  void lend(Instant now);
  void autoscale(Instant now);

  void visit_redis(const Poller& poller, bool in_advance);
  void exchange(bool in_advance);
  void reconcile();
  void abandon_lease();

  const PoolSite& site_;
  Roster roster_;
  Supply supply_;
  Backlog backlog_;
  Ledger ledger_;
  Reception reception_;
  QueueCounters counters_{site_};

  Pace pace_;                          // over all jobs of the queue
  std::vector<std::string> runnable_;  // as of the last exchange
  int64_t last_due_ms_ = 0;            // of the job that was claimed last
  bool is_claiming_ = false;           // stays set if the claim's answer is lost
  bool is_shedding_ = false;           // workers still have jobs of a lease that is lost
  Instant drain_deadline_ = never;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace jobdock::runner
