#include "pool/version_stats.hpp"

#include <array>
#include <cmath>
#include <string_view>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// Fewer runs, or fewer bad outcomes, tell nothing.
constexpr int64_t min_evidence = 5;
// The test is made many times a second, so it asks for more than the usual two.
constexpr double min_standard_errors = 3;
// Much slower is twice the old mean, and this on top: a fast job's time is mostly noise.
constexpr double slowness_margin_ms = 10;

struct BadOutcome {
  std::string_view verb;
  int64_t RunCounts::*count;
};
constexpr std::array bad_outcomes{BadOutcome{"failed", &RunCounts::failures},
                                  BadOutcome{"postponed", &RunCounts::postponed},
                                  BadOutcome{"discarded", &RunCounts::discarded}};

// A z-test of two proportions.
bool has_clearly_more(const BadOutcome& outcome, const RunCounts& canary, const RunCounts& active) {
  const auto runs = static_cast<double>(canary.runs);
  const auto bad = static_cast<double>(canary.*outcome.count);
  const auto other_runs = static_cast<double>(active.runs);
  const auto other_bad = static_cast<double>(active.*outcome.count);
  if (bad < min_evidence || other_runs == 0) return false;

  const double pooled = (bad + other_bad) / (runs + other_runs);
  const double standard_error = std::sqrt(pooled * (1 - pooled) * (1 / runs + 1 / other_runs));
  return bad / runs - other_bad / other_runs > min_standard_errors * standard_error;
}

}  // namespace

void RunCounts::add(const RunCounts& other) {
  runs += other.runs;
  failures += other.failures;
  postponed += other.postponed;
  discarded += other.discarded;
  crashes += other.crashes;
  total_ms += other.total_ms;
}

double RunCounts::mean_ms() const {
  return runs == 0 ? 0 : std::round(total_ms / static_cast<double>(runs) * 1e3) / 1e3;
}

std::optional<std::string> rollback_reason(const RunCounts& canary, const RunCounts& active) {
  if (canary.crashes > 0) return "it crashed";
  for (const BadOutcome& outcome : bad_outcomes) {
    if (!has_clearly_more(outcome, canary, active)) continue;
    return cat("it ", outcome.verb, " ", canary.*outcome.count, " of ", canary.runs,
               " runs, and the old version ", active.*outcome.count, " of ", active.runs);
  }
  return std::nullopt;
}

std::optional<std::string> promotion_obstacle(const RunCounts& canary, const RunCounts& active) {
  if (auto fault = rollback_reason(canary, active)) return fault;
  const int64_t done = canary.runs - canary.failures - canary.postponed - canary.discarded;
  if (done < min_evidence) return cat("it has done ", plural(done, "job"), ", and needs ", min_evidence);
  if (active.runs == 0) {
    if (done == canary.runs) return std::nullopt;
    return "not all of its jobs were done, and the old version has run none to compare with";
  }
  if (canary.mean_ms() <= 2 * active.mean_ms() + slowness_margin_ms) return std::nullopt;
  return cat("its jobs take ", decimal(canary.mean_ms(), 1), "ms, and those of the old version ",
             decimal(active.mean_ms(), 1), "ms");
}

}  // namespace jobdock::runner
