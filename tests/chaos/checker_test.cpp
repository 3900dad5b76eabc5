// The checker must fail on each kind of bad history, or a chaos run that passes would prove nothing.
#include "chaos/checker.hpp"

#include <gtest/gtest.h>

#include <sstream>

#include "chaos/plan.hpp"

namespace jobdock::chaos {
namespace {

using std::chrono_literals::operator""ms;
using Jobs = Verdict::Jobs;

constexpr pid_t host_pid = 10;
constexpr pid_t worker_pid = 11;
constexpr int64_t failing_job = 4;
constexpr int64_t writing_job = 10;
constexpr int64_t plain_job = 50;
static_assert(kind_of(failing_job) == Kind::fails && kind_of(writing_job) == Kind::writes &&
              kind_of(plain_job) == Kind::plain);

Clock::time_point at(std::chrono::milliseconds time) {
  return Clock::time_point(time);
}

// Starts with a sound history of one cycle, in which every run lasts from 1,000 to 1,001 ms.
class ChaosChecker : public testing::Test {
 protected:
  ChaosChecker() {
    for (int64_t job = 0; job < cycle; ++job) {
      const Kind kind = kind_of(job);
      const Ending unless_failed = kind == Kind::discards ? Ending::discarded : Ending::done;
      const Ending ending = kind == Kind::fails ? Ending::failed : unless_failed;
      history.runs.push_back({job, host_pid, worker_pid, at(1000ms), at(1001ms), ending});
      if (has_effect(kind)) history.effects.push_back(job);
    }
  }

  void run_again(int64_t job) {
    history.runs.push_back({job, host_pid + 10, worker_pid + 10, at(5000ms), at(5001ms), Ending::done});
  }
  void kill(pid_t process, std::chrono::milliseconds time) {
    history.blackouts = {{process, at(time), at(time + 1ms), process == host_pid}};
  }
  // Puts Redis back at 3,000 ms, on a snapshot that was taken before job `sent_at_snapshot` was sent.
  void restore(std::set<int64_t> held, int64_t sent_at_snapshot = cycle, int64_t sent_at_kill = cycle) {
    history.restores = {{sent_at_snapshot, sent_at_kill, std::move(held), at(3000ms)}};
  }
  void never_run(int64_t job) {
    std::erase_if(history.runs, [&](const chaos::Run& run) { return run.job == job; });
  }
  void fail_again() {
    run_again(failing_job);
    history.runs.back().ending = Ending::failed;
    history.failed_rows.push_back(failing_job);
  }
  Verdict verdict() const { return check(history, 10ms); }

  void expect_failure(Jobs Verdict::*list, int64_t job) const {
    EXPECT_EQ(verdict().*list, Jobs{job}) << verdict();
    EXPECT_FALSE(verdict().passed());
  }

  History history{.sent = cycle, .failed_rows = {failing_job}, .totals = {98, 1, 1}};
};

TEST_F(ChaosChecker, PassesASoundHistory) {
  EXPECT_TRUE(verdict().passed()) << verdict();
  EXPECT_EQ(verdict().repeated_runs, 0);
  EXPECT_EQ(verdict().effects, 20);
}

TEST_F(ChaosChecker, FindsAndNamesALostJob) {
  history.runs.erase(history.runs.begin() + plain_job);
  --history.totals.done;

  expect_failure(&Verdict::lost, plain_job);
  std::ostringstream report;
  report << verdict();
  EXPECT_NE(report.str().find("lost                        1  job 50\n"), std::string::npos) << report.str();
}

TEST_F(ChaosChecker, FindsAJobThatWasCutShortAndNeverRanAgain) {
  history.runs[plain_job].ending = Ending::cut_short;
  expect_failure(&Verdict::lost, plain_job);
}

TEST_F(ChaosChecker, FindsARetryThatNeverCame) {
  history.runs[plain_job].ending = Ending::to_run_again;
  expect_failure(&Verdict::lost, plain_job);
}

TEST_F(ChaosChecker, FindsAFailureWithNoRow) {
  history.failed_rows.clear();
  expect_failure(&Verdict::lost, failing_job);
}

TEST_F(ChaosChecker, FindsAMissingEffect) {
  std::erase(history.effects, writing_job);
  expect_failure(&Verdict::lost, writing_job);
}

TEST_F(ChaosChecker, FindsAJobThatNobodySent) {
  run_again(cycle);
  expect_failure(&Verdict::unexpected, cycle);
}

TEST_F(ChaosChecker, FindsAFailureThatWasStoredTwice) {
  history.failed_rows.push_back(failing_job);
  expect_failure(&Verdict::unexpected, failing_job);
}

TEST_F(ChaosChecker, FindsASoundJobInTheFailedStore) {
  history.failed_rows.push_back(plain_job);
  expect_failure(&Verdict::unexpected, plain_job);
}

TEST_F(ChaosChecker, FindsARepeatedEffect) {
  history.effects.push_back(writing_job);
  expect_failure(&Verdict::repeated_effects, writing_job);
}

TEST_F(ChaosChecker, FindsAJobThatRedisCountedTwice) {
  ++history.totals.done;
  EXPECT_FALSE(verdict().passed());
}

TEST_F(ChaosChecker, TakesNoRetryForARepeat) {
  history.runs[plain_job].ending = Ending::to_run_again;
  run_again(plain_job);

  EXPECT_TRUE(verdict().passed()) << verdict();
  EXPECT_EQ(verdict().repeated_runs, 0);
}

TEST_F(ChaosChecker, LetsADeathRepeatAJobThatHadJustEnded) {
  kill(host_pid, 1008ms);
  run_again(plain_job);

  EXPECT_TRUE(verdict().passed()) << verdict();
  EXPECT_EQ(verdict().repeated_runs, 1);
  EXPECT_EQ(verdict().longest_unrecorded, 7ms);
}

TEST_F(ChaosChecker, LetsADeathRepeatAJobThatWasRunning) {
  history.runs[plain_job].ending = Ending::cut_short;
  kill(worker_pid, 3000ms);
  run_again(plain_job);

  EXPECT_TRUE(verdict().passed()) << verdict();
}

TEST_F(ChaosChecker, FindsARepeatOfAJobThatHadEndedLongBeforeTheDeath) {
  kill(host_pid, 1012ms);
  run_again(plain_job);
  expect_failure(&Verdict::needless_repeats, plain_job);
}

TEST_F(ChaosChecker, FindsARepeatThatOnlyAnotherHostsDeathWouldExplain) {
  kill(host_pid + 5, 1002ms);
  run_again(plain_job);
  expect_failure(&Verdict::needless_repeats, plain_job);
}

TEST_F(ChaosChecker, FindsARepeatThatCameBeforeTheDeath) {
  history.runs[plain_job].ending = Ending::cut_short;
  run_again(plain_job);
  kill(host_pid, 6000ms);
  expect_failure(&Verdict::needless_repeats, plain_job);
}

TEST_F(ChaosChecker, LetsASnapshotLoseWhatItLacked) {
  restore({}, plain_job, plain_job + 10);
  never_run(plain_job);
  never_run(plain_job + 9);
  history.totals.done -= 10;

  EXPECT_TRUE(verdict().passed()) << verdict();
  EXPECT_EQ(verdict().lacked, 10);
  EXPECT_EQ(verdict().lacked_and_lost, 2);
}

TEST_F(ChaosChecker, FindsTheLossOfAJobFromJustBeforeTheSnapshot) {
  restore({}, plain_job + 1, plain_job + 10);
  never_run(plain_job);
  history.totals.done -= 10;
  expect_failure(&Verdict::lost, plain_job);
}

TEST_F(ChaosChecker, FindsTheLossOfAJobFromJustAfterTheRestore) {
  restore({}, plain_job - 9, plain_job);
  never_run(plain_job);
  history.totals.done -= 10;
  expect_failure(&Verdict::lost, plain_job);
}

TEST_F(ChaosChecker, FindsTheLossOfAJobThatTheSnapshotHeld) {
  restore({plain_job}, plain_job, plain_job + 10);
  never_run(plain_job);
  history.totals.done -= 10;
  expect_failure(&Verdict::lost, plain_job);
}

TEST_F(ChaosChecker, FindsThatASnapshotLackedMoreOrLessThanItWasToldOf) {
  restore({}, plain_job, plain_job + 10);
  for (const int64_t lacked : {9, 11}) {
    history.totals.done = 98 - lacked;
    EXPECT_FALSE(verdict().passed()) << verdict();
  }
}

TEST_F(ChaosChecker, LetsASnapshotRepeatWhatItHeldWithItsFollower) {
  restore({plain_job, failing_job});
  run_again(plain_job);
  fail_again();
  run_again(failing_job + 1);

  EXPECT_TRUE(verdict().passed()) << verdict();
  EXPECT_EQ(verdict().repeated_runs, 3);
}

TEST_F(ChaosChecker, FindsARepeatOfAJobThatHadEndedInTheSnapshot) {
  restore({plain_job - 1, plain_job + 1});
  run_again(plain_job);
  expect_failure(&Verdict::needless_repeats, plain_job);
}

TEST_F(ChaosChecker, FindsTwoRepeatsForOneSnapshot) {
  restore({plain_job});
  run_again(plain_job);
  run_again(plain_job);
  expect_failure(&Verdict::needless_repeats, plain_job);
}

TEST_F(ChaosChecker, FindsASecondRowOfAJobThatFailedOnceThoughASnapshotHeldIt) {
  restore({failing_job});
  history.failed_rows.push_back(failing_job);
  expect_failure(&Verdict::unexpected, failing_job);
}

TEST_F(ChaosChecker, FindsASecondRowThatNoSnapshotBroughtAbout) {
  kill(host_pid, 1008ms);
  fail_again();
  expect_failure(&Verdict::unexpected, failing_job);
}

TEST_F(ChaosChecker, LetsNoSnapshotRepeatAnEffect) {
  restore({writing_job});
  run_again(writing_job);
  history.effects.push_back(writing_job);
  expect_failure(&Verdict::repeated_effects, writing_job);
}

TEST_F(ChaosChecker, FindsAProgramThatOutlivedItsWorker) {
  history.programs = {{worker_pid + 10, false}};
  EXPECT_TRUE(verdict().passed()) << verdict();

  history.programs.push_back({worker_pid, true});
  expect_failure(&Verdict::outlived_workers, worker_pid);
}

}  // namespace
}  // namespace jobdock::chaos
