// A queue with keys and limits that the seed chooses, on the real scripts. Besides events, there come
// cancellations, cleared keys, and retries and forgetting of failed jobs.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "intake/routing.hpp"
#include "simulation/scripted_redis.hpp"
#include "store/status.hpp"

namespace jobdock::simulation {

class RulesScenario final : public Scenario {
 public:
  RulesScenario(World& world, const ServerAddress& server);

  SimulatedRedis& redis() override { return redis_; }
  void add_jobs() override;

  void on_call(int change) override;
  void on_start(const Record& job, const std::string& lease, Token token) override;
  void on_end(const Record& job, std::optional<Outcome::Kind> outcome) override;

  size_t jobs() const override { return jobs_.size(); }
  bool have_all_ended() override;
  void at_the_end() override;

 private:
  // Its number is its event's id.
  struct Job {
    std::string event;
    std::string key;
    bool is_running = false;
    bool has_started = false;
  };
  struct Key {
    std::deque<size_t> in_order;  // the jobs that came with no delay, less the first that have ended
    int running = 0;
    std::optional<int64_t> first_sent_ms;
    int64_t starts = 0;
  };

  void send_events();
  void cancel_one();
  void settle_a_failure();
  ListenerStatus::State state_of(size_t job);
  void check_order(Key& key, size_t job);

  World& world_;
  ScriptedRedis redis_;
  Routes routes_;
  QueueRules rules_;
  std::vector<Job> jobs_;
  std::map<std::string, Key> keys_;

  int64_t retried_ = 0;
  int calls_ = 0;
  int64_t next_look_ms_ = 0;
};

}  // namespace jobdock::simulation
