// Batch handlers: filling a call, outcomes for each job, and splitting a call that went wrong.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class Batches : public Deployment {
 protected:
  // With one try, a job that was charged for another's fault would fail.
  Batches() {
    configure_bulk(R"({"tries": 1, "backoff": "1ms", "batch": {"size": 50, "wait": "20ms"}})"_json);
  }

  void configure_bulk(const json& policy) const { configure_events({{"jobs", {{"Bulk", policy}}}}); }

  // The jobs of all calls that returned.
  Words committed() const {
    Words jobs;
    for (const Words& batch : probe().batches()) jobs.insert(jobs.end(), batch.begin(), batch.end());
    return jobs;
  }
};

TEST_F(Batches, ABacklogRunsInFullCallsAndInOrder) {
  configure_events(R"({"queues": {"work": {"workers": 1}}})"_json);
  configure_bulk({{"batch", {{"wait", "1h"}}}});
  enqueue_all("Bulk", numbers(1000));

  start_host();

  wait_for_queue({{"done", 1000}});
  EXPECT_EQ(committed(), numbers(1000));
  for (const Words& batch : probe().batches()) EXPECT_EQ(batch.size(), 50);
}

TEST_F(Batches, ACallWaitsToFillWhileOtherJobsGoOn) {
  configure_bulk({{"batch", {{"size", 3}, {"wait", "1h"}}}});
  start_host();

  enqueue("Bulk", "1");
  enqueue("Bulk", "2");
  enqueue("Tally", "0");
  wait_for_queue({{"done", 1}});
  enqueue("Bulk", "3");

  wait_for_queue({{"done", 4}});
  EXPECT_EQ(probe().batches(), std::vector<Words>{numbers(3)});
}

TEST_F(Batches, ACallThatDoesNotFillStartsAfterItsWait) {
  configure_bulk({{"batch", {{"wait", "300ms"}}}});
  start_host();
  const int64_t sent = steady_ms();

  EXPECT_GE(run_one("Bulk").at("steady_ms"), sent + 299);
}

TEST_F(Batches, ACallDoesNotWaitOnWhileOnlyOtherJobsArrive) {
  configure_events(R"({"jobs": {"Tally": {"settings": {"pause_us": 20000}}}})"_json);
  enqueue("Bulk", "0");
  enqueue_all("Tally", numbers(1000));

  launch_host();

  probe().wait_for_runs(1);
  EXPECT_LT(probe().tally().size(), 250);
}

TEST_F(Batches, JobsThatWaitToFillACallSurviveAReloadAndAStop) {
  configure_bulk({{"batch", {{"size", 3}, {"wait", "1h"}}}});
  const Host& host = start_host();
  enqueue_all("Bulk", {"1", "2"});

  install_plugin("probe", "2.0.0");
  cli_json({"reload"});
  EXPECT_TRUE(exits(host.stop(), 0));
  enqueue("Bulk", "3");
  start_host();

  wait_for_queue({{"done", 3}});
  EXPECT_EQ(probe().batches(), std::vector<Words>{numbers(3)});
}

TEST_F(Batches, EachJobHasItsOwnOutcomeAndOneWithoutIsRetried) {
  configure_bulk({{"tries", 2}});
  const Words again{R"({"do": ["retry", "done"]})", R"({"forget": true})"};
  enqueue_all("Bulk",
              {"1", R"({"do": "discard"})", R"({"do": "fail", "reason": "dirty"})", again[0], again[1]});

  start_host();

  wait_for_queue({{"done", 3}, {"discarded", 1}, {"failed", 1}});
  EXPECT_EQ(wait_for_failed(1).front().at("error"), "dirty");
  Words second_attempts;
  for (const json& run : probe().runs()) {
    if (run.at("attempt") == 2) second_attempts.push_back(run.at("raw"));
  }
  EXPECT_TRUE(same_jobs(second_attempts, again));
}

TEST_F(Batches, DuplicatesNeverShareACall) {
  configure_bulk({{"idempotency", {{"key", "{id}"}}}});
  enqueue_all("Bulk", {R"({"id": 1})", R"({"id": 1})", R"({"id": 2})", R"({"id": 1})"});

  start_host();

  wait_for_queue({{"done", 4}});
  EXPECT_TRUE(same_jobs(committed(), {R"({"id": 1})", R"({"id": 2})"}));
}

TEST_F(Batches, ASlowCallIsNotDeliveredTwice) {
  start_host();
  start_host();
  Words jobs = numbers(200);
  jobs[20] = R"({"gate": "later"})";

  enqueue_all("Bulk", jobs);

  wait_until("the other calls have returned", [&] { return committed().size() >= 150; });
  probe().open_gate("later");
  wait_for_queue({{"done", 200}});
  EXPECT_EQ(probe().runs().size(), 200);
}

TEST_F(Batches, ARateCountsJobsAndNotCalls) {
  configure_events(R"({"queues": {"work": {"rate": "400/s"}}})"_json);
  start_host();
  const int64_t sent = steady_ms();

  enqueue_all("Bulk", numbers(400));

  wait_for_queue({{"done", 400}});
  EXPECT_GE(probe().runs().back().at("steady_ms"), sent + 850);
  EXPECT_LT(probe().batches().size(), 200) << "the calls still fill for their wait";
}

TEST_F(Batches, AHandlerOfSingleJobsCannotBeGivenOne) {
  configure_events(R"({"jobs": {"Probe": {"batch": {"size": 10}}}})"_json);

  EXPECT_TRUE(exits(cli({"check"}), 2, {"Probe", "batch"}));
}

// The parameter is what one dirty job does to each call that holds it.
class DirtyBatch : public Batches, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Each, DirtyBatch, testing::Values("throw", "segfault", "sigkill"),
                         [](const auto& action) { return action.param; });

TEST_P(DirtyBatch, IsSplitUntilOnlyTheJobAtFaultIsCharged) {
  configure_events(R"({"events": {"Pong": {"listeners": {"Count": {"job": "Tally", "queue": "side"}}}},
                       "queues": {"side": {}}})"_json);
  Words clean = numbers(198);
  clean[70] = R"({"emit": "Pong"})";
  const json dirty{{"do", GetParam()}};
  Words jobs = clean;
  for (const int place : {77, 199}) jobs.insert(jobs.begin() + place, dirty.dump());
  enqueue_all("Bulk", jobs);

  start_host();

  wait_for_queue({{"done", clean.size()}, {"failed", 2}, {"waiting", 0}, {"running", 0}});
  for (const json& row : wait_for_failed(2)) EXPECT_TRUE(has_fields(row, {{"data", dirty}, {"attempts", 1}}));
  for (const json& run : probe().runs()) ASSERT_EQ(run.at("attempt"), 1);
  if (GetParam() == "throw") {  // a crash may also void a neighbouring call that was about to return
    EXPECT_TRUE(same_jobs(committed(), clean));
    EXPECT_LT(probe().batches().size(), 30) << "a call is halved, not taken apart";
  }
  push_to_inbox(R"({"event": "Pong", "data": "behind all that was emitted"})");
  wait_for_queue({{"done", 2}, {"waiting", 0}, {"running", 0}}, "side");
}

TEST_F(Batches, ACallThatHangsIsSplitToo) {
  configure_bulk({{"timeout", "1s"}});
  enqueue_all("Bulk", {"1", R"({"do": "hang"})"});

  start_host();

  wait_for_queue({{"done", 1}, {"failed", 1}});
  EXPECT_TRUE(mentions(wait_for_failed(1).front().at("error"), {"timed out"}));
  EXPECT_EQ(committed(), numbers(1));
}

}  // namespace
}  // namespace jobdock::test
