#include "pool/event_loop.hpp"

namespace jobdock::runner {
namespace {

// In one round, for the pools that hold no jobs. A reload has each of hundreds start a process.
constexpr Millis idle_pools_time{2};
constexpr Millis pause_without_memory{20};

}  // namespace

EventLoop::EventLoop(Redis& redis)
    : redis_(redis, wakeup_), thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<Pool> EventLoop::add(PoolContext context) {
  auto pool = std::make_shared<Pool>(std::move(context), Pool::Shared{wakeup_, pollers_, redis_});
  const std::scoped_lock lock(mutex_);
  added_.push_back(pool);
  ++size_;
  wakeup_.notify();
  return pool;
}

void EventLoop::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { wakeup_.notify(); });
  while (!stop.stop_requested()) {
    try {
      wait();
    } catch (const std::exception&) {
      poller_ = {};
      sleep_for(stop, pause_without_memory);
    }
    redis_.receive(poller_);
    redis_.flush();
    give_turns();
  }
}

void EventLoop::wait() {
  poller_.add(wakeup_.fd());
  redis_.prepare_wait(poller_);
  for (const std::shared_ptr<Pool>& pool : pools_) poller_.wake_by(pool->wakes_by());
  pollers_.wait(poller_);
  if (!poller_.ready(wakeup_.fd())) return;
  wakeup_.reset();
  const std::scoped_lock lock(mutex_);
  pools_.splice(pools_.end(), added_);
}

// Each request leaves at once, so that Redis works on it during the next pool's turn.
void EventLoop::give_turns() {
  Instant now = Clock::now();
  Nanos left_for_idle = idle_pools_time;
  size_ -= pools_.remove_if([&](const std::shared_ptr<Pool>& pool) {
    if (!pool->is_due(now)) return false;
    const bool is_idle = !pool->holds_jobs();
    if (is_idle && left_for_idle <= Nanos(0)) return false;
    pool->take_turn();
    redis_.flush();
    const Instant before = std::exchange(now, Clock::now());
    if (is_idle) left_for_idle -= now - before;
    return pool->is_drained();
  });
}

}  // namespace jobdock::runner
