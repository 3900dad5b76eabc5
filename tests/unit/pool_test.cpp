// The decisions of the pool and the catalog that need no process and no server.
#include <gmock/gmock.h>

#include "deploy/proposal.hpp"
#include "model/failure.hpp"
#include "model/wire.hpp"
#include "pool/dispatch/autoscaler.hpp"
#include "pool/dispatch/held_job.hpp"
#include "pool/dispatch/job_policy.hpp"
#include "unit/property.hpp"

namespace jobdock::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

// As acknowledge.lua stamps them.
std::string stamped(int64_t due_ms, const std::string& body) {
  std::string bytes;
  WireWriter(bytes).put<1>(1).put<6>(due_ms).put<1>(0).put_rest(body);
  return bytes;
}

Failure failure_in(const Ack& ack) {
  std::string bytes;
  WireWriter(bytes).put<1>(1).put<6>(0).put_rest(ack.payload);
  return decode_failure(bytes);
}

RC_GTEST_PROP(JobPolicyProperty, AJobThatNeverSucceedsFailsInTheEndWithItsData, ()) {
  const JobConfig config{.tries = static_cast<int>(any_number(1, 6)), .max_age = Millis(any_number(1, 50))};
  const std::string data = any_bytes();
  int64_t now_ms = 1000;
  std::string bytes = encode_record({.due_ms = now_ms, .id = "id", .job = "Job", .data = data});

  for (int retries = 0;; ++now_ms) {
    const bool postpones = any_number(0, 1) == 1;
    const Outcome outcome{postpones ? Outcome::Kind::postpone : Outcome::Kind::retry, "down"};
    const Ack ack = ack_for_attempt(decode_record(bytes), outcome, {config, "queue", "1", now_ms});
    retries += postpones ? 0 : 1;
    const bool must_fail = postpones ? Millis(now_ms - 1000) >= config.max_age : retries == config.tries;
    RC_ASSERT(must_fail == (ack.kind == Ack::Kind::failed));
    if (must_fail) {
      RC_ASSERT(failure_in(ack).data == data);
      return;
    }
    bytes = stamped(now_ms + 1, ack.payload);
  }
}

TEST(JobPolicy, AnOnFailureJobKeepsTheErrorThatItAnswersAndStartsNoChain) {
  const JobConfig config{.tries = 2, .on_failure = JobConfig::OnFailure{"Undo", "undo"}};
  const AttemptContext attempt{config, "queue", "1"};
  const Ack first = ack_for_attempt({.id = "7", .job = "Do"}, {Outcome::Kind::fail, "sold out"}, attempt);
  EXPECT_TRUE(failure_in(first).compensated);

  const std::string undo = stamped(1, first.follow_up);
  const Ack retried = ack_for_attempt(decode_record(undo), {Outcome::Kind::retry, "down"}, attempt);
  const std::string again = stamped(2, retried.payload);
  EXPECT_EQ(decode_record(again).error, "sold out");

  const Ack last = ack_for_attempt(decode_record(again), {Outcome::Kind::retry, "down"}, attempt);
  EXPECT_TRUE(failure_in(last).dead_letter);
  EXPECT_FALSE(failure_in(last).compensated);
  EXPECT_EQ(last.follow_up, "");
}

TEST(RunTimeEstimates, RunsAreOneJobUntilJobsProveFastAndAgainOnceOneIsSlow) {
  RunTimeEstimate estimate;
  EXPECT_EQ(estimate.assignment_size(), 1);
  estimate.observe(std::chrono::microseconds(10));
  EXPECT_EQ(estimate.assignment_size(), 200);
  estimate.observe_unfinished(Millis(10));
  EXPECT_EQ(estimate.assignment_size(), 1);
}

TEST(RunTimeEstimates, SlowJobsAreClaimedAheadOnlyForManyWorkers) {
  RunTimeEstimate estimate;
  EXPECT_EQ(estimate.throughput(200), 0);
  estimate.observe(Millis(50));
  EXPECT_EQ(estimate.throughput(4), 0);
  EXPECT_EQ(estimate.throughput(200), 8);
}

// A queue whose jobs take 100 ms, in simulated time.
class Autoscaling : public testing::Test {
 protected:
  Autoscaling() { autoscaler.limit(2, 32); }

  // Returns each number of workers that it had.
  std::vector<int> file(int jobs_per_step, Millis time) {
    std::vector<int> sizes{autoscaler.workers()};
    for (const Instant end = now + time; now < end; now += Millis(100)) {
      waiting += jobs_per_step;
      const int busy = std::min(waiting, autoscaler.workers());
      waiting -= busy;
      autoscaler.observe({busy, waiting, Millis(100 * waiting / autoscaler.workers())}, now);
      if (autoscaler.workers() != sizes.back()) sizes.push_back(autoscaler.workers());
    }
    return sizes;
  }

  Autoscaler autoscaler;
  Instant now;
  int waiting = 0;
};

TEST_F(Autoscaling, GoesUpWithinSecondsAndDownSlowly) {
  waiting = 2000;
  EXPECT_THAT(file(0, Millis(3000)), ElementsAre(2, 4, 8, 16, 32));
  EXPECT_THAT(file(0, Millis(12'000)), ElementsAre(32));
  EXPECT_THAT(file(0, Millis(60'000)), ElementsAre(32, 17, 9, 5, 3, 2));
  EXPECT_EQ(autoscaler.next_decision(), never);
}

TEST_F(Autoscaling, SettlesUnderAnySteadyLoad) {
  for (const int load : {3, 20, 7, 1, 12}) {
    file(load, Millis(90'000));
    EXPECT_THAT(file(load, Millis(600'000)), testing::SizeIs(1)) << load;
    EXPECT_GE(autoscaler.workers(), load);
    EXPECT_LE(autoscaler.workers(), 2 * load);
  }
}

bool is_condemned(int canary_failures, int canary_runs, int active_failures, int active_runs) {
  return rollback_reason({canary_runs, canary_failures}, {active_runs, active_failures}).has_value();
}

TEST(Canaries, AreCondemnedOnlyForFailingClearlyMore) {
  EXPECT_TRUE(is_condemned(5, 5, 0, 5));
  EXPECT_TRUE(is_condemned(20, 100, 20, 900));
  EXPECT_FALSE(is_condemned(4, 4, 0, 900)) << "too few to tell";
  EXPECT_FALSE(is_condemned(12, 100, 90, 900)) << "within chance";
  EXPECT_FALSE(is_condemned(100, 100, 900, 900)) << "the service is down for both";
}

TEST(Canaries, AreComparedOnEveryOutcome) {
  for (const auto& [outcome, word] : {std::pair{Outcome::Kind::retry, "failed"},
                                      {Outcome::Kind::fail, "failed"},
                                      {Outcome::Kind::postpone, "postponed"},
                                      {Outcome::Kind::discard, "discarded"}}) {
    VersionStats canary;
    for (int run = 0; run < 10; ++run) canary.add_run(Nanos(1), outcome);

    EXPECT_THAT(rollback_reason(canary.counts(), {.runs = 90}).value_or(""), testing::HasSubstr(word));
    EXPECT_FALSE(rollback_reason(canary.counts(), canary.counts())) << word;
  }
}

TEST(Canaries, ArePromotedByThemselvesOnlyWithEnoughJobsDoneAndNotMuchSlower) {
  const RunCounts old{.runs = 100, .total_ms = 100 * 50};
  EXPECT_FALSE(promotion_obstacle({.runs = 10, .total_ms = 10 * 110}, old));
  EXPECT_TRUE(promotion_obstacle({.runs = 10, .total_ms = 10 * 111}, old));
  EXPECT_TRUE(promotion_obstacle({.runs = 4}, old));
  EXPECT_TRUE(promotion_obstacle({.runs = 20, .discarded = 10}, old));
  EXPECT_FALSE(promotion_obstacle({.runs = 10}, {})) << "a canary on all jobs";
  EXPECT_TRUE(promotion_obstacle({.runs = 10, .discarded = 1}, {}));
}

class Proposals : public testing::Test {
 protected:
  static DeployedPlugin providing(const std::vector<std::string>& jobs) {
    Manifest manifest;
    for (const std::string& job : jobs) manifest.handlers.push_back({job});
    return {.active = std::make_shared<const PluginVersion>("plugin", nullptr, manifest)};
  }

  Proposals() {
    proposal.change("giver", providing({"Stays"}));
    proposal.change("taker", providing({"Own", "Moves"}));
  }

  const Bindings bindings{.uses = {{"Moves", "queue", "events.json"}}};
  const ProbeOptions conditions{bindings};
  const PluginSet before{{"giver", providing({"Stays", "Moves"})}, {"taker", providing({"Own"})}};
  Proposal proposal{before, conditions, {"queue"}};
};

TEST_F(Proposals, AJobThatMovesIsNotLostWhenItsNewPluginIsRefused) {
  proposal.reject_change("taker", "it crashed");
  EXPECT_EQ(proposal.plugins(), before);
  EXPECT_THAT(proposal.refusals(), ElementsAre(Pair("giver", HasSubstr("still bound")), Key("taker")));
}

TEST_F(Proposals, NorDoesItGetTwoPluginsWhenItsOldOneIsRefused) {
  proposal.reject_change("giver", "it crashed");
  EXPECT_EQ(proposal.plugins(), before);
  EXPECT_THAT(proposal.refusals(), ElementsAre(Key("giver"), Pair("taker", HasSubstr("both provide"))));
}

TEST_F(Proposals, ARefusedPluginHoldsUpNoOther) {
  proposal.change("third", providing({"Other"}));
  proposal.reject_change("third", "it crashed");
  EXPECT_THAT(proposal.refusals(), ElementsAre(Key("third")));
  EXPECT_TRUE(proposal.plugins().at("taker").provides("Moves"));
  EXPECT_THAT(proposal.unchanged_failures(), IsEmpty());
}

}  // namespace
}  // namespace jobdock::runner
