#include "monitor/depth_slope.hpp"

#include <cmath>

#include "property.hpp"

namespace jobdock::runner {
namespace {

// A backlog that is sampled each second.
class ReadyJobs {
 public:
  ReadyJobs() { slope_.add(time_ms_, depth_); }

  // Returns the slope after the last of the changes.
  double change_by(const std::vector<int64_t>& changes, int64_t times = 1) {
    for (; times > 0; --times) {
      for (const int64_t change : changes) slope_.add(time_ms_ += 1000, depth_ += change);
    }
    return slope_.per_second().value();
  }

 private:
  DepthSlope slope_;
  int64_t time_ms_ = 0;
  int64_t depth_ = 100'000'000;
};

RC_GTEST_PROP(DepthSlopeProperty, IsRightThreeSecondsAfterABurstWhateverCameBefore, ()) {
  ReadyJobs backlog;
  for (int64_t seconds = any_number(0, 150); seconds > 0; --seconds)
    backlog.change_by({any_number(-500, 500)});
  const int64_t rate = any_number(1, 500) * (any_number(0, 1) == 0 ? -1 : 1);

  backlog.change_by({any_number(1000, 1'000'000)});

  RC_ASSERT(backlog.change_by({rate}, any_number(3, 150)) == static_cast<double>(rate));
}

RC_GTEST_PROP(DepthSlopeProperty, FollowsATurnOrAStallWithinThreeSeconds, ()) {
  const int64_t before = any_number(2, 500) * (any_number(0, 1) == 0 ? -1 : 1);
  const int64_t after = before * any_number(-3, 0);
  ReadyJobs backlog;
  backlog.change_by({before}, any_number(4, 150));

  RC_ASSERT(backlog.change_by({after}, any_number(3, 150)) == static_cast<double>(after));
}

RC_GTEST_PROP(DepthSlopeProperty, SeesSlowJobsDrainAtEveryMomentBetweenTwoOfThem, ()) {
  const int64_t seconds = any_number(2, 20);
  const int64_t workers = any_number(1, 64);
  std::vector<int64_t> round(seconds, 0);
  round.back() = -workers;
  const double truth = -static_cast<double>(workers) / static_cast<double>(seconds);
  ReadyJobs backlog;
  backlog.change_by(round, any_number(4, 12));

  for (const int64_t change : round) RC_ASSERT(std::abs(backlog.change_by({change}) / truth - 1) < 0.25);

  RC_ASSERT(backlog.change_by({0}, 2 * seconds + 1) == 0);
}

TEST(DepthSlope, ADepthThatOnlyWaversHasNone) {
  ReadyJobs backlog;
  backlog.change_by({3, -2, 1, -3, 2, -1}, 2);

  for (const int64_t change : {3, -2, 1, -3, 2, -1}) EXPECT_EQ(backlog.change_by({change}), 0);
}

TEST(DepthSlope, NeedsTwoSamplesAndPassesOverAClockThatWasSetBack) {
  DepthSlope slope;
  slope.add(9000, 100);
  slope.add(2000, 90);
  EXPECT_EQ(slope.per_second(), std::nullopt);

  slope.add(4000, 70);

  EXPECT_EQ(slope.per_second(), -10);
}

}  // namespace
}  // namespace jobdock::runner
