// One life of a host: a real dispatcher, given its turns as a Pool gives them, with a heartbeat, and a
// network that loses and delays.
#pragma once

#include <deque>
#include <memory>

#include "simulation/simulated_workers.hpp"

namespace jobdock::simulation {

class SimulatedHost : public std::enable_shared_from_this<SimulatedHost> {
 public:
  struct Options {
    Millis lease_length;
    Nanos distance;  // to Redis, one way, at most
  };

  // Call start() next. Destroying it is a crash.
  SimulatedHost(World& world, const Options& options);
  SimulatedHost(const SimulatedHost&) = delete;
  SimulatedHost& operator=(const SimulatedHost&) = delete;
  ~SimulatedHost() { workers_.stop_running_jobs(); }
  void start();

  // With `complete`, the plan runs every job.
  void reload(bool complete);
  void make_workers_fail_for(Nanos time);
  void freeze_for(Nanos time) { frozen_until_ = std::max(frozen_until_, world_.now() + time); }
  void cut_off_for(Nanos time);
  void drain(Nanos grace);
  void notify();

  bool has_stopped() const { return has_stopped_; }
  bool holds_jobs() const { return dispatcher_.holds_jobs(); }
  // Before and after every step.
  void enforce_lease();
  void check_progress();

 private:
  struct SentRequest;

  // Runs `event` on the host, once it is not frozen, unless it has died.
  void later(Nanos time, std::function<void()> event);
  void wake() {
    later(Nanos(0), [this] { take_turn(); });
  }
  void take_turn();
  void send(const QueueRequest& request);
  void break_connection(Nanos noticed_after);
  void beat();
  bool is_cut_off() const { return world_.now() < cut_off_until_; }

  World& world_;
  const Options options_;
  const QueueContext context_{world_.log, world_.counters, "q"};
  LeaseState lease_;
  SimulatedWorkers workers_;
  Dispatcher dispatcher_;

  int connection_ = 0;  // counts those that broke
  std::deque<QueueReply> replies_;
  bool is_notified_ = false;
  bool knows_of_pause_ = false;
  bool has_rate_ = false;
  bool has_stopped_ = false;
  Instant frozen_until_;
  Instant cut_off_until_;
  Instant drain_deadline_ = never;
  Instant next_turn_ = never;
  Instant last_turn_;
  int turns_at_once_ = 0;
  Instant idle_since_ = never;
};

}  // namespace jobdock::simulation
