#pragma once

#include <atomic>
#include <stop_token>

#include "redis/redis.hpp"
#include "system/log.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// Notices a Redis that takes commands and answers none, so that not every request has to wait for a timeout
// to learn of it. It sends PINGs only while there are calls. Thread-safe.
class SilenceDetector {
 public:
  // Both must outlive it.
  SilenceDetector(Redis& redis, const Log& log);

  bool is_silent() const;
  // A Redis::Guard. Throws Outage while Redis is silent.
  void before_call();

 private:
  void step(const std::stop_token& stop);

  Redis& redis_;
  std::atomic<bool> was_called_ = false;
  std::atomic<Instant> silent_from_ = Instant::max();
  Loop loop_;
};

}  // namespace jobdock::runner
