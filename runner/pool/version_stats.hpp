// How one version of a plugin has done, and the rules by which a canary is judged on that.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "model/outcome.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

// Those of several hosts add up.
struct RunCounts {
  void add(const RunCounts& other);
  double mean_ms() const;

  int64_t runs = 0;
  int64_t failures = 0;  // `retry` or `fail`
  int64_t postponed = 0;
  int64_t discarded = 0;
  int64_t crashes = 0;
  double total_ms = 0;
};

// On this host. Thread-safe.
class VersionStats {
 public:
  void add_run(Nanos time, Outcome::Kind outcome) {
    runs_.fetch_add(1, std::memory_order_relaxed);
    nanos_.fetch_add(time.count(), std::memory_order_relaxed);
    if (outcome == Outcome::Kind::done) return;
    ++(outcome == Outcome::Kind::postpone  ? postponed_
       : outcome == Outcome::Kind::discard ? discarded_
                                           : failures_);
  }
  void add_crash() { ++crashes_; }
  void reset() { runs_ = failures_ = postponed_ = discarded_ = nanos_ = crashes_ = 0; }

  bool crashed() const { return crashes_ > 0; }
  RunCounts counts() const {
    return {runs_, failures_, postponed_, discarded_, crashes_, static_cast<double>(nanos_) / 1e6};
  }

 private:
  std::atomic<int64_t> runs_ = 0;
  std::atomic<int64_t> failures_ = 0;
  std::atomic<int64_t> postponed_ = 0;
  std::atomic<int64_t> discarded_ = 0;
  std::atomic<int64_t> nanos_ = 0;
  std::atomic<int64_t> crashes_ = 0;
};

// Why a canary must be rolled back, if it must.
std::optional<std::string> rollback_reason(const RunCounts& canary, const RunCounts& active);

// Why a canary whose time is up is not promoted by itself yet, if it is not.
std::optional<std::string> promotion_obstacle(const RunCounts& canary, const RunCounts& active);

}  // namespace jobdock::runner
