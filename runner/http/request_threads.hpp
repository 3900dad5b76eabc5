#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "http/api.hpp"
#include "http/silence_detector.hpp"
#include "system/descriptor.hpp"
#include "system/log.hpp"
#include "system/thread_pool.hpp"

namespace jobdock::runner {

// The threads that answer requests. Requests that need the same servers have threads of their own, as do
// large bodies, so that none waits behind one that is stuck on something else. For one thread's use.
class RequestThreads {
 public:
  using Id = uint64_t;  // of a connection
  // Gets nothing if memory ran out before there was an answer.
  using Collect = std::function<void(Id, std::optional<Answer>&)>;

  struct Group {
    explicit Group(size_t most, size_t spare = 0) : limit(most), spare_limit(spare), threads(most + spare) {}

    size_t limit;
    size_t spare_limit;  // more, while Redis is silent: they fail at once, and so empty the line
    size_t running = 0;
    std::deque<Id> waiting;
    ThreadPool threads;
  };

  struct Turn {
    Group& group;
    Id id;
  };

  // All must outlive it.
  RequestThreads(const Api& api, const SilenceDetector& detector, const Log& log);

  // Puts a request in line. It stays with its connection until its turn.
  void enqueue(Id id, const WholeRequest& whole);
  // Takes one out of line, if a thread is free for it.
  std::optional<Turn> next_turn();
  void start(const Turn& turn, int socket, WholeRequest whole, const std::stop_token& stop);

  // Readable when there are answers to collect.
  const Wakeup& wakeup() const { return wakeup_; }
  void collect(const Collect& take);

 private:
  struct Finished {
    Group* group;
    Id id;
    std::optional<Answer> answer;
  };

  Group& group_for(const WholeRequest& whole);
  std::array<Group*, 5> groups() { return {&no_server_, &redis_, &sql_, &redis_and_sql_, &large_bodies_}; }
  std::optional<Answer> answer(int socket, WholeRequest whole, const std::stop_token& stop);

  const Api& api_;
  const SilenceDetector& detector_;
  const Log& log_;
  // Each has room for an answer from every thread, so that handing one over cannot fail.
  std::vector<Finished> collected_;
  std::vector<Finished> finished_;
  std::mutex mutex_;  // for `finished_`
  Wakeup wakeup_;
  std::atomic<int> long_answers_ = 0;

  Group no_server_{4};
  // These wait for servers and reloads, so there are more of them than cores.
  Group redis_{64, 4};
  Group sql_{24};
  Group redis_and_sql_{8};
  // Redis queues one at a time, so more threads would only hold more memory.
  Group large_bodies_{4};
};

}  // namespace jobdock::runner
