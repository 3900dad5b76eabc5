// A queue without rules, on the model of Redis. It follows every job through every step.
#pragma once

#include <set>
#include <vector>

#include "simulation/model_redis.hpp"
#include "simulation/world.hpp"

namespace jobdock::simulation {

class PlainScenario final : public Scenario {
 public:
  explicit PlainScenario(World& world);

  SimulatedRedis& redis() override { return redis_; }
  void add_jobs() override;

  void on_start(const Record& job, const std::string& lease, Token token) override;
  void on_end(const Record& job, std::optional<Outcome::Kind> outcome) override;
  void on_request(const QueueRequest& request) const override;
  void after_step() override;

  size_t jobs() const override { return jobs_.size(); }
  bool have_all_ended() override { return ended_ == jobs_.size(); }

 private:
  struct Job {
    std::string key;
    bool keeps_order = false;
    bool has_started = false;
    bool is_running = false;
    bool has_ended = false;
    int charged = 0;
    std::optional<Outcome::Kind> unacknowledged;
  };

  Job& find(const Record& job) { return jobs_.at(std::stoul(std::string(job.id))); }
  static Ack::Kind ack_for(Outcome::Kind outcome, int charged);

  void on_ack(const Record& job, const Ack& ack);
  void on_recovery(const Record& job);

  World& world_;
  ModelRedis redis_;
  std::vector<Job> jobs_;
  size_t ended_ = 0;
  size_t next_in_order_ = 0;
  std::set<std::string> running_keys_;
  std::set<std::string> done_keys_;
};

}  // namespace jobdock::simulation
