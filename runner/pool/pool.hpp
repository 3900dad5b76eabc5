// One queue's work on this host: a dispatcher, and the processes and the requests that carry out its orders.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>

#include "pool/plan.hpp"
#include "system/descriptor.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

class PollerSet;
class QueueClient;

class Pool {
 public:
  // Why each plugin failed to start, by its name.
  using Failures = ByName<std::string>;

  // What the pools of one event loop share.
  struct Shared {
    const Wakeup& wakeup;
    PollerSet& pollers;
    QueueClient& redis;
  };

  // One that is out of touch with Redis for this long, or in the middle of one turn, is stuck.
  static constexpr Millis stuck_after = std::chrono::seconds(3);

  // It claims nothing until it has a plan.
  Pool(PoolContext context, Shared shared);
  ~Pool();

  // These are thread-safe, and only wait_until_drained() waits.
  //
  // A plan is taken on in two steps, so that all pools of a host switch, or none does. The old plan serves
  // until the second. The futures of a pool that is draining are broken.
  std::future<Failures> prepare(PoolPlan plan);
  std::future<void> commit();

  // Starts no more jobs. Those that still run at the deadline go back uncharged.
  void drain(Instant deadline);
  // Drains at once if that cuts no job short, and says whether it did.
  std::future<bool> drain_if_idle();
  bool is_drained() const { return drained_; }
  void wait_until_drained() const { drained_.wait(false); }

  // Makes it look at the lease again.
  void wake();

  bool is_serving() const { return serving_; }
  int workers() const { return workers_; }
  // Why the queue cannot move; empty if it can.
  std::string stall_reason() const;
  // Since when it has had jobs that it cannot acknowledge; `never` if it has none.
  Instant stuck_since() const { return std::min(cut_off_since_.load(), turn_started_.load()); }

  // These are for the thread of its event loop.
  bool is_due(Instant now) const;
  bool holds_jobs() const;
  // When it is due, if that is not among what the pollers wait for.
  Instant wakes_by() const;
  void take_turn() noexcept;

 private:
  struct Parts;
  using Task = std::function<void()>;

  void post(Task task);
  void make_parts(Instant now);
  void run_tasks();
  void work(Instant now);
  void publish_state(Instant now);
  void note_stall_reason(std::string_view reason);
  void fail(std::string_view error) noexcept;
  void end() noexcept;

  const PoolContext context_;
  const Shared shared_;
  // Of the event loop's thread.
  std::unique_ptr<Parts> parts_;
  Instant next_start_;  // of its parts, while it has none
  OutageTracker outage_;
  PoolPlan plan_;
  PoolPlan next_plan_;
  std::shared_ptr<std::promise<Failures>> preparing_;

  mutable std::mutex mutex_;
  std::deque<Task> tasks_;
  bool closed_ = false;
  std::string stall_reason_;

  std::atomic<bool> woken_ = false;
  std::atomic<Instant> drain_deadline_ = never;
  std::atomic<Instant> turn_started_ = never;
  std::atomic<Instant> asked_at_ = never;
  std::atomic<Instant> cut_off_since_ = never;
  std::atomic<bool> serving_ = false;
  std::atomic<bool> drained_ = false;
  std::atomic<int> workers_ = 0;
};

}  // namespace jobdock::runner
