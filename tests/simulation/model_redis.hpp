// What the store's scripts do with one queue, in plain containers and at any time that it is told.
// model_redis_test.cpp holds it to the scripts themselves.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulation/scenario.hpp"

namespace jobdock::simulation {

class ModelRedis final : public SimulatedRedis {
 public:
  struct Lease {
    int64_t ends_ms = 0;
    int64_t epoch = 0;
    std::map<Token, std::string> held;
  };
  struct Totals {
    int64_t done = 0;
    int64_t discarded = 0;
    int64_t failed = 0;
    bool operator==(const Totals&) const = default;
  };
  struct Observer {
    std::function<void()> notified = [] {};
    // Before an ack takes effect. A duplicate's is `done`, and has not `ran`.
    std::function<void(const Record& job, const Ack& ack)> acknowledged = [](const Record&, const Ack&) {};
    std::function<void(const Record& job)> recovered = [](const Record&) {};
  };

  void enqueue(Record job, Millis time);
  QueueReply carry_out(const QueueRequest& request) override;
  bool renew(const std::string& lease, Millis length, bool is_new) override;
  void reap_expired(const std::string& own) override;
  void end_lease(const std::string& lease) override;
  void pause(bool is_paused) override;
  void scale(int workers) override;
  bool has_jobs_to_start() override { return !paused && !waiting.empty(); }

  bool is_current(const QueueRequest& request) const;
  const std::string* held(const std::string& lease, Token token) const;
  // The records that have not ended, wherever they are.
  size_t unfinished() const;

  Observer observer;
  bool fences_epochs = true;  // a fault to plant

  std::deque<std::string> waiting;
  std::multimap<int64_t, std::string> delayed;
  std::map<std::string, std::deque<std::string>> parked;
  std::map<std::string, Lease> leases;
  Totals totals;

 private:
  struct Key {
    bool is_kept = false;
    std::string lease;
    Token token = 0;
  };
  struct Waiters {
    int64_t next_look_ms = 0;
    std::deque<std::pair<int64_t, std::string>> jobs;  // as in `delayed`
  };

  void acknowledge(const std::string& lease, const Ack& ack);
  KeyState acquire(const std::string& lease, const KeyRequest& wish);
  std::optional<Millis> wake_waiters();
  Claim claim(Lease& lease, const ClaimRequest& request);
  void take(std::deque<std::string>& list, size_t wanted, Claim& claim);
  void push_back(std::string record);
  void push_front(std::string record);
  void delay(Record job, Millis time);
  void give_jobs_back(const std::string& lease, int recoveries);

  std::map<std::string, Key, std::less<>> keys_;
  std::map<std::string, Waiters, std::less<>> waiters_;
  int unstarted_ = 0;  // in this exchange
  int workers_ = 0;
  int64_t next_start_us_ = 0;
};

}  // namespace jobdock::simulation
