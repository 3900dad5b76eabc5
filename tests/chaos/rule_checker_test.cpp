#include "chaos/rule_checker.hpp"

#include <gmock/gmock.h>

namespace jobdock::chaos {
namespace {

// Each is a job, and when it started and ended in ms.
Verdict check_rules_of(const std::vector<std::array<int64_t, 3>>& runs) {
  History history;
  for (const auto& [job, started, ended] : runs) {
    history.runs.push_back({.job = job,
                            .started = Clock::time_point(std::chrono::milliseconds(started)),
                            .ended = Clock::time_point(std::chrono::milliseconds(ended)),
                            .ending = Ending::done});
  }
  Verdict verdict;
  check_rules(history, verdict);
  return verdict;
}

TEST(ChaosRules, FindAJobThatOvertakesARetry) {
  EXPECT_TRUE(check_rules_of({{32, 0, 1}, {32, 5, 6}, {33, 6, 7}}).passed());
  EXPECT_THAT(check_rules_of({{32, 0, 1}, {32, 5, 6}, {33, 2, 3}}).out_of_order, testing::ElementsAre(33));
}

TEST(ChaosRules, FindOneCallTooManyOnAQueueOrAKey) {
  EXPECT_TRUE(check_rules_of(
                  {{31, 0, 9}, {35, 0, 9}, {36, 1, 9}, {131, 1, 9}, {135, 2, 9}, {231, 2, 9}, {331, 9, 10}})
                  .passed());
  EXPECT_THAT(check_rules_of({{31, 0, 9}, {131, 1, 9}, {231, 2, 9}, {331, 3, 9}}).over_a_limit,
              testing::ElementsAre(331));
  EXPECT_THAT(check_rules_of({{35, 0, 9}, {36, 1, 9}, {37, 2, 9}}).over_a_limit, testing::ElementsAre(37));
}

TEST(ChaosRules, FindACancelledJobThatRan) {
  EXPECT_FALSE(check_rules_of({{39, 0, 1}}).passed());
}

}  // namespace
}  // namespace jobdock::chaos
