// One queue's workers on this host, run by a thread of their own. All calls are thread-safe, and none waits
// but the destructor.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "pool/plan.hpp"
#include "system/descriptor.hpp"

namespace jobdock::runner {

class Dispatcher;
class Poller;

class Pool {
 public:
  // Why each plugin failed to start, by its name.
  using Failures = ByName<std::string>;

  // One that is out of touch with Redis for this long, or in the middle of one turn, is stuck.
  static constexpr Millis stuck_after = std::chrono::seconds(3);

  // It claims nothing until it has a plan.
  explicit Pool(PoolContext context);
  // Drains with no time to spare, unless it has drained.
  ~Pool();

  // A plan is taken on in two steps, so that all pools of a host switch, or none does. The old plan serves
  // until the second. The futures of a pool that is draining are broken.
  std::future<Failures> prepare(PoolPlan plan);
  std::future<void> commit();

  // Starts no more jobs. Those that still run at the deadline go back uncharged.
  void drain(Instant deadline);
  // Drains at once if that cuts no job short, and says whether it did.
  std::future<bool> drain_if_idle();
  bool is_drained() const { return drained_; }

  // Makes it look at the lease again.
  void wake() const { wakeup_.notify(); }

  bool is_serving() const { return serving_; }
  int workers() const { return workers_; }
  // Why the queue cannot move; empty if it can.
  std::string stall_reason() const;
  // Since when it has had jobs that it cannot acknowledge; `never` if it has none.
  Instant stuck_since() const { return std::min(cut_off_since_.load(), turn_started_.load()); }

 private:
  using Task = std::function<void()>;

  void post(Task task);
  void run();
  void make_dispatcher();
  void take_turn(Poller& poller);
  void run_tasks();
  void note_stall_reason(std::string stall_reason);

  const PoolContext context_;
  // Of the pool's thread.
  std::unique_ptr<Dispatcher> dispatcher_;
  PoolPlan plan_;
  PoolPlan next_plan_;
  std::shared_ptr<std::promise<Failures>> preparing_;

  mutable std::mutex mutex_;
  std::deque<Task> tasks_;
  bool closed_ = false;
  std::string stall_reason_;
  Wakeup wakeup_;

  std::atomic<Instant> drain_deadline_ = never;
  std::atomic<Instant> turn_started_ = never;
  std::atomic<Instant> cut_off_since_ = never;
  std::atomic<bool> serving_ = false;
  std::atomic<bool> drained_ = false;
  std::atomic<int> workers_ = 0;
  std::jthread thread_;
};

}  // namespace jobdock::runner
