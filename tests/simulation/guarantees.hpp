// Follows every job, by what workers and Redis did and not by what a dispatcher believes. A call that breaks
// a guarantee throws Violation.
#pragma once

#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/outcome.hpp"
#include "simulation/model_redis.hpp"

namespace jobdock::simulation {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool condition, std::string_view guarantee, std::string_view job = "");

class Guarantees {
 public:
  static constexpr int tries = 3;

  explicit Guarantees(const ModelRedis& redis) : redis_(redis) {}

  // Returns its id. `key` is its idempotency key, if it has one.
  std::string add_job(std::string key, bool keeps_order);

  void on_start(const Record& job, const std::string& lease, Token token);
  // Without an outcome, it was killed, or its canary failed it.
  void on_end(const Record& job, std::optional<Outcome::Kind> outcome);
  void on_request(const QueueRequest& request) const;
  void on_ack(const Record& job, const Ack& ack);
  void on_recovery(const Record& job);

  // After every step.
  void check_count() const;
  size_t jobs() const { return jobs_.size(); }
  bool have_all_ended() const { return ended_ == jobs_.size(); }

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

  const ModelRedis& redis_;
  std::vector<Job> jobs_;
  size_t ended_ = 0;
  size_t next_in_order_ = 0;
  std::set<std::string> running_keys_;
  std::set<std::string> done_keys_;
};

}  // namespace jobdock::simulation
