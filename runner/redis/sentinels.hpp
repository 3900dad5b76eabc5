#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "redis/handshake.hpp"

namespace jobdock::runner {

// The Sentinels of one service. Thread-safe.
//
// A primary that has been replaced can go on taking writes, which are then lost, and nothing on its
// connections shows that. So a thread keeps asking. It sticks to one Sentinel for as long as that serves,
// since they learn of a failover at different times.
class Sentinels {
 public:
  // The thread calls `on_answer` with each answer that it gets.
  Sentinels(const ServerAddress& address, std::function<void(const Endpoint&)> on_answer);

  // Asks each in turn. Throws Outage if none can say.
  Endpoint find_primary();

  // The primary that was named does not serve: turns to the next Sentinel, in case this one is cut off.
  void try_next() { ++turn_; }

 private:
  Link connect(size_t turn) const;
  Endpoint ask(const Link& sentinel) const;
  void pass_over(size_t turn) { turn_.compare_exchange_strong(turn, turn + 1); }
  void poll(const std::stop_token& stop);

  const SentinelService service_;
  const ServerAddress login_;
  const std::vector<Endpoint> endpoints_;
  const std::function<void(const Endpoint&)> on_answer_;
  std::atomic<size_t> turn_ = 0;
  std::jthread thread_;
};

}  // namespace jobdock::runner
