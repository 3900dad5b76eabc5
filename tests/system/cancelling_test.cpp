// Cancelling a job wherever it is, and debouncing, which discards jobs in the same places.
#include <jobdock/client.hpp>

#include "support/php.hpp"
#include "system/with_rules.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

// With and without a key, since only jobs with rules have labels.
class Cancelling : public WithRules, public testing::WithParamInterface<bool> {
 protected:
  Cancelling() {
    if (GetParam()) give_queue({{"key", "{k}"}, {"ordered", true}});
    give_queue({{"workers", 1}});
  }

  json cancel(const std::string& id) const {
    return cli_json({"cancel", "Ping", id}).at("listeners").at("OnPing");
  }
};

INSTANTIATE_TEST_SUITE_P(With, Cancelling, testing::Bool(),
                         [](const auto& has_key) { return has_key.param ? "AKey" : "NoRule"; });

TEST_P(Cancelling, DiscardsAWaitingOrDelayedJobAtOnce) {
  const Host& host = start_host();
  cli_json({"queue", "pause", "work"});
  for (const char* id : {"1", "2", "3"}) send(id, {{"k", 1}});
  send("4", {{"k", 1}}, "Ping", {"--delay", "1h"});

  EXPECT_EQ(cancel("2"), "discarded");
  EXPECT_EQ(host.post("/v1/events/Ping/4/cancel").json().at("listeners").at("OnPing"), "discarded");

  EXPECT_EQ(cancel("2"), "ended");
  EXPECT_TRUE(has_fields(status_of("2"), {{"state", "discarded"}, {"error", "it was cancelled"}}));
  EXPECT_TRUE(has_fields(queue(), {{"waiting", 2}, {"delayed", 0}, {"discarded", 2}}));
  const json listed = host.get("/v1/queues/work/jobs").json();
  EXPECT_EQ(listed.at("total"), 2);
  EXPECT_EQ(listed.at("jobs").size(), 2);
  cli_json({"queue", "resume", "work"});
  wait_for_queue({{"done", 2}, {"waiting", 0}, {"discarded", 2}});
  EXPECT_EQ(started(2), (Words{"1", "3"}));
  EXPECT_EQ(keys_in_redis("label*"), json::array());
}

TEST_P(Cancelling, LeavesNothingThatClearingTheQueueWouldMiss) {
  send("1", {{"k", 1}});
  cancel("1");

  EXPECT_EQ(cli_json({"queue", "clear", "work", "--yes"}).at("cleared"), 0);

  for (const char* kind : {"waiting*", "key*", "amended*"}) EXPECT_EQ(keys_in_redis(kind), json::array());
}

TEST_P(Cancelling, TellsARunningJobWhoseOutcomeStandsButForARetry) {
  start_host();
  size_t runs = 0;
  for (const auto& [action, state] :
       {std::pair{"done", "done"}, {"fail", "failed"}, {"retry", "discarded"}, {"postpone", "discarded"}}) {
    send(action, {{"k", 1}, {"gate", "closed"}, {"do", action}});
    probe().wait_for_runs(++runs);

    EXPECT_EQ(cancel(action), "claimed");

    wait_for_status(action, {{"state", state}, {"attempts", 1}});
  }
}

TEST_P(Cancelling, DiscardsAJobThatIsParkedOrWaitsToRetryOrWhoseHostDies) {
  configure({{"lease", "1s"}});
  configure_events(R"({"events": {"Lost": {"listeners": {"L": {"job": "Unknown", "queue": "work"}}}}})"_json);
  const Host& host = start_host();
  send("parked", {{"k", 1}}, "Lost");
  send("retrying", {{"k", 2}, {"do", "retry"}, {"delay_ms", 3'600'000}});
  send("hanging", {{"k", 3}, {"do", "hang"}});
  probe().wait_for_runs(2);

  EXPECT_EQ(cli_json({"cancel", "Lost", "parked"}).at("listeners").at("L"), "discarded");
  EXPECT_EQ(cancel("retrying"), "discarded");
  EXPECT_EQ(cancel("hanging"), "claimed");
  host.kill();
  start_host();

  wait_for_queue({{"discarded", 3}, {"waiting", 0}, {"delayed", 0}, {"running", 0}, {"keys", 0}});
  EXPECT_EQ(probe().runs().size(), 2);
}

TEST_P(Cancelling, WorksThroughBothClients) {
  start_host();
  Client client(redis().url());
  client.emit("Ping", R"({"k": 1})",
              {.id = "1", .at = std::chrono::system_clock::now() + std::chrono::hours(1)});
  run_php(
      redis(),
      R"((new Jobdock\Client(redis()))->emit('Ping', ['k' => 1], 2, at: new DateTime('+1 hour'), priority: Jobdock\Priority::Low);)");
  wait_for_queue({{"delayed", 2}});
  redis().call({"SCRIPT", "FLUSH"});

  EXPECT_EQ(client.cancel("Ping", "1").at(0).result, CancelledJob::Result::discarded);
  EXPECT_TRUE(client.cancel("Ping", "unknown").empty());
  const json answers = json::parse(run_php(redis(), R"($client = new Jobdock\Client(redis());
    echo json_encode([$client->status('Ping', 2)->listeners['OnPing'], $client->cancel('Ping', 2, 'Other'), $client->cancel('Ping', 2)]);)"));

  EXPECT_EQ(answers[0].value("key", ""), GetParam() ? "1" : "");
  EXPECT_EQ(answers[1], json::array());
  EXPECT_EQ(answers[2], (json{{"OnPing", "discarded"}}));
  EXPECT_TRUE(exits(cli({"cancel", "Ping", "1", "--listener", "OnPong"}), 2, {"OnPing"}));
  EXPECT_TRUE(exits(cli({"cancel", "Ping", "3"}), 1, {"has no status"}));
}

TEST_P(Cancelling, ByAnEventNeedsNoStatusAndTakesOnlyEarlierJobs) {
  configure_events(R"({"events": {"Ping": {"track": false}, "Stop": {}}})"_json);
  give_listener(
      {{"cancel_on", {{{"event", "Stop"}, {"key", "{k}"}}, {{"event", "Ping"}, {"key", "{slot}"}}}}});
  const Host& host = start_host();

  host.post("/v1/events", R"([{"event": "Ping", "data": {"k": 1, "slot": 1, "n": "stopped"}},
                              {"event": "Ping", "data": {"k": 2, "slot": 2, "n": "replaced"}},
                              {"event": "Stop", "data": {"k": 1}}, {"event": "Stop", "data": {}},
                              {"event": "Ping", "data": {"k": 1, "slot": 2, "n": "later"}}])");

  wait_for_queue({{"done", 1}, {"discarded", 2}, {"waiting", 0}});
  EXPECT_EQ(started(1), Words{"later"});
}

using Debouncing = WithRules;

TEST_F(Debouncing, KeepsAWaitingJobsPlaceForTheLatestDataAndStartsAnewOnceItIsClaimed) {
  give_queue({{"workers", 1}});
  give_listener({{"debounce", {{"key", "{k}"}, {"wait", "1ms"}}}});
  start_host();
  send("running", {{"k", 1}, {"gate", "open"}});
  probe().wait_for_runs(1);
  for (const auto& [id, key] : {std::pair{"old", 1}, {"early", 2}, {"other", 3}}) {
    send(id, {{"k", key}});
    wait_until("it has left the delayed set", [&] { return keys_in_redis("delayed*").empty(); });
  }

  send("newer", {{"k", 1}});
  send("latest", {{"k", 1}});
  send("not yet", {{"k", 2}}, "Ping", {"--delay", "1h"});
  probe().open_gate("open");

  wait_for_queue({{"done", 3}, {"discarded", 3}, {"delayed", 1}});
  EXPECT_EQ(started(3), (Words{"running", "latest", "other"}));
}

TEST_F(Debouncing, PutsAJobOffNoFurtherThanMaxWait) {
  give_listener({{"debounce", {{"key", "{k}"}, {"wait", "1h"}, {"max_wait", "1h"}}}});
  send("1", {{"k", 1}});
  const json due = status_of("1").at("due_at");

  send("2", {{"k", 1}});

  EXPECT_EQ(status_of("2").at("due_at"), due);
}

}  // namespace
}  // namespace jobdock::test
