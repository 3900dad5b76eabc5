#include "system/poller_set.hpp"

#include <gtest/gtest.h>

namespace jobdock::runner {
namespace {

// The parameter is how many waits pass with nothing ready: too few for epoll to take over, or enough.
class QuietFor : public testing::TestWithParam<int> {
 protected:
  QuietFor() {
    first.add(first_event.fd());
    second.add(second_event.fd());
    for (int count = 0; count < GetParam(); ++count) wait(Instant());
  }

  void wait(Instant deadline) {
    Poller own;
    own.wake_by(deadline);
    set.wait(own);
  }

  Wakeup first_event;
  Wakeup second_event;
  PollerSet set;
  PollerSet::Member first{set};
  PollerSet::Member second{set};
};

INSTANTIATE_TEST_SUITE_P(Waits, QuietFor, testing::Values(0, 100));

TEST_P(QuietFor, OnlyTheMemberWhoseDescriptorIsReadyIsDue) {
  second_event.notify();

  wait(never);

  EXPECT_TRUE(second.ready(second_event.fd()));
  EXPECT_TRUE(second.is_due(Clock::now()));
  EXPECT_FALSE(first.is_due(Clock::now()));
}

TEST_P(QuietFor, AMembersDeadlineEndsTheWait) {
  first.wake_by(Clock::now() + Millis(1));

  wait(never);

  EXPECT_TRUE(first.is_due(Clock::now()));
  EXPECT_FALSE(second.is_due(Clock::now()));
}

TEST_P(QuietFor, ADescriptorCanPassToAnotherMember) {
  first.clear();
  second.clear();
  second.add(first_event.fd());
  first_event.notify();

  for (int count = 0; count <= GetParam(); ++count) wait(never);

  EXPECT_TRUE(second.ready(first_event.fd()));
  EXPECT_FALSE(first.is_due(Clock::now()));
}

}  // namespace
}  // namespace jobdock::runner
