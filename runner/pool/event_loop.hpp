// One thread that gives many pools their turns, and the connections to Redis that they share.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "pool/pool.hpp"
#include "store/queue_client.hpp"
#include "system/poller_set.hpp"

namespace jobdock::runner {

// Thread-safe. All of its pools must have drained before it ends.
class EventLoop {
 public:
  explicit EventLoop(Redis& redis);

  // The loop serves it until it has drained.
  std::shared_ptr<Pool> add(PoolContext context);
  size_t size() const { return size_; }

 private:
  void run(const std::stop_token& stop);
  void wait();
  void give_turns();

  Wakeup wakeup_;
  PollerSet pollers_;
  Poller poller_;
  QueueClient redis_;
  std::list<std::shared_ptr<Pool>> pools_;
  std::atomic<size_t> size_ = 0;

  std::mutex mutex_;
  std::list<std::shared_ptr<Pool>> added_;
  std::jthread thread_;
};

}  // namespace jobdock::runner
