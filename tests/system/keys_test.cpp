// Keys and limits beyond their recipes: failures, operators, and changes of the rules.
#include <csignal>
#include <jobdock/client.hpp>

#include "system/with_rules.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class Keys : public WithRules {
 protected:
  // Leaves the row of "first", whose key has "second" waiting.
  std::string block_a_key() {
    send("first", {{"k", 1}, {"do", "fail"}, {"until", "cured"}});
    send("second", {{"k", 1}});
    std::string row = wait_for_failed(1).at(0).at("id").dump();
    wait_for_status("second", {{"waits_for", "failed_job"}});
    return row;
  }
};

TEST_F(Keys, AMissingOrOverLongKeyFailsThatJobAlone) {
  give_queue({{"key", "{k}"}, {"ordered", "strict"}});
  start_host();

  enqueue_all("Probe", {"{}", json{{"k", std::string(201, 'x')}}.dump(), R"({"k": 1})"}, {"--delay", "1ms"});

  EXPECT_TRUE(mentions(wait_for_failed(2).dump(), {"its queue's key is missing", "201 bytes"}));
  wait_for_queue({{"done", 1}, {"blocked_keys", 0}, {"keys", 0}});
}

TEST_F(Keys, AFailedJobBlocksAStrictKeyThroughARestartAndGoesFirstWhenItIsRetried) {
  give_queue({{"key", "{k}"}, {"ordered", "strict"}});
  configure_events(R"({"alerts": {"rules": {"Stuck": {"blocked": "1ms"}}}})"_json);
  Database& database = use_database(Engine::sqlite);
  const Host& first = start_host();
  const std::string row = block_a_key();
  enqueue("Probe", R"({"n": "keyless"})");
  wait_for_failed(2);
  first.kill();
  configure({{"retention", {{"failed", "1h"}}}});
  database.query("UPDATE jobdock_failed_jobs SET failed_at = '2020-01-01 00:00:00.000'");
  const Host& host = start_host();

  EXPECT_EQ(wait_for_failed(1).at(0).at("id").dump(), row);

  wait_until("the alert fires",
             [&] { return mentions(host.get("/v1/alerts").body, {"1 key that a failed job blocks"}); });
  EXPECT_TRUE(mentions(host.get("/metrics").body, {R"(jobdock_queue_blocked_keys{queue="work"} 1)"}));
  EXPECT_TRUE(exits(cli({"queue", "keys", "work"}), 0, {"blocked by a failed job"}));
  probe().open_gate("cured");
  cli_json({"failed", "retry", row});

  EXPECT_EQ(started(3), (Words{"first", "first", "second"}));
}

TEST_F(Keys, ForgettingTheRowOrClearingTheKeyUnblocksIt) {
  give_queue({{"key", "{k}"}, {"ordered", "strict"}});
  configure_events(R"({"events": {"Ping": {"dedupe": false}}})"_json);
  start_host();
  cli_json({"failed", "forget", block_a_key(), "--yes"});
  wait_for_queue({{"done", 1}, {"blocked_keys", 0}});

  block_a_key();
  send("delayed", {{"k", 1}}, "Ping", {"--delay", "1h"});
  send("other", {{"k", 2}}, "Ping", {"--delay", "1h"});
  EXPECT_EQ(cli_json({"queue", "clear", "work", "--key", "1", "--yes"}).at("cleared"), 2);

  EXPECT_TRUE(has_fields(queue(), {{"waiting", 0}, {"delayed", 1}, {"keys", 0}, {"blocked_keys", 0}}));
}

TEST_F(Keys, ARowThatMayBlockAKeyIsNotForgottenWhileRedisIsDown) {
  give_queue({{"key", "{k}"}, {"ordered", "strict"}});
  start_host();
  const std::string row = block_a_key();

  redis().stop();

  EXPECT_TRUE(exits(cli({"failed", "forget", row, "--yes"}), 1, {"Redis"}));
  wait_for_failed(1);
}

TEST_F(Keys, ACompensatedJobBlocksNothingAndItsCompensationHasItsOwnQueuesKey) {
  give_queue({{"key", "{k}"}, {"ordered", "strict"}});
  configure_events(
      R"({"queues": {"undo": {"key": "u{k}"}}, "jobs": {"Probe": {"on_failure": {"job": "Tally", "queue": "undo"}}}})"_json);
  start_host({"--queues", "work"});

  send("first", {{"k", 1}, {"do", "fail"}});
  send("second", {{"k", 1}});

  wait_for_queue({{"done", 1}, {"failed", 1}});
  EXPECT_EQ(cli_json({"queue", "keys", "undo"}).at(0).at("key"), "u1");
}

TEST_F(Keys, AnOrderedKeysFiguresAndJobsAreRightWhileOneOfThemRuns) {
  give_queue({{"key", "{k}"}, {"ordered", true}});
  const Host& host = start_host();
  const Words ids{"1", "2", "3", "4", "5", "6", "7"};
  cli_json({"queue", "pause", "work"});
  for (const std::string& id : ids) send(id, id == "2" ? json{{"k", 1}, {"gate", "open"}} : json{{"k", 1}});
  cli_json({"queue", "resume", "work"});
  started(2);

  EXPECT_TRUE(has_fields(cli_json({"queue", "keys", "work"}).at(0),
                         {{"waiting", 5}, {"running", 1}, {"waits_for", "key"}}));
  const json page = host.get("/v1/queues/work/jobs?offset=1&limit=3").json();
  Words listed;
  for (const json& job : page.at("jobs")) listed.push_back(job.at("data").at("n"));
  EXPECT_EQ(listed, (Words{"4", "5", "6"}));

  probe().open_gate("open");
  EXPECT_EQ(started(ids.size()), ids);
  wait_for_queue({{"done", 7}, {"keys", 0}});
  EXPECT_TRUE(keys_in_redis("key[se]*").empty());
}

TEST_F(Keys, AKeyWaitsUntilItsTimedOutJobIsDeadAndHasRunAgain) {
  give_queue({{"key", "{k}"}, {"ordered", true}});
  configure_events(R"({"jobs": {"Probe": {"timeout": "500ms", "backoff": "1ms"}}})"_json);
  start_host();

  send("first", {{"k", 1}, {"lock", "key"}, {"do", {"hang", "done"}}});
  send("second", {{"k", 1}, {"lock", "key"}});

  wait_for_queue({{"done", 2}});
  EXPECT_EQ(started(3), (Words{"first", "first", "second"}));
}

TEST_F(Keys, AnotherKeyOrOrderIsRefusedWhileTheQueueHoldsJobs) {
  const Host& host = start_host();
  send("1", {{"k", 1}}, "Ping", {"--delay", "1h"});
  give_queue({{"key", "{k}"}});

  EXPECT_TRUE(exits(cli({"check", "--diff"}), 1, {"still holds jobs"}));
  EXPECT_TRUE(exits(cli({"reload"}), 1, {"work", "still holds jobs"}));
  host.stop();
  EXPECT_TRUE(exits(cli({"emit", "Ping", "{}"}), 1, {"start a host first"}));
  EXPECT_TRUE(exits(cli({"run"}), 2, {"work", "still holds jobs"}));

  cli_json({"queue", "clear", "work", "--yes"});
  start_host();
  send("2", {{"k", 1}}, "Ping", {"--delay", "1h"});
  EXPECT_EQ(status_of("2").at("key"), "1");
}

TEST_F(Keys, AQueueWithABlockedKeyIsNeitherRemovedNorLostFromSight) {
  const json spare{{"key", "{k}"}, {"ordered", "strict"}};
  configure_events({{"queues", {{"spare", spare}}}});
  const Host& host = start_host();
  enqueue("Probe", R"({"k": 1, "do": "fail"})", {"--queue", "spare"});
  wait_for_failed(1);

  configure_events({{"queues", {{"spare", nullptr}}}});
  EXPECT_TRUE(exits(cli({"reload"}), 1, {"spare", "still block 1 key"}));
  host.stop();
  start_host();
  EXPECT_TRUE(exits(cli({"queue", "keys", "spare"}), 0, {"blocked"}));
  configure_events({{"queues", {{"spare", json::object()}}}});
  EXPECT_TRUE(exits(cli({"reload"}), 1, {"spare", "queue clear"}));

  cli_json({"queue", "clear", "spare", "--yes"});
  EXPECT_TRUE(exits(cli({"reload", "--require-all"}), 0));
}

TEST_F(Keys, ALooserLimitForEachKeyHoldsAtOnce) {
  give_queue({{"workers", 3}, {"key", "{k}"}, {"per_key", {{"concurrency", 1}}}});
  start_host();
  enqueue_all("Probe", Words(3, R"({"k": 1, "gate": "open"})"));
  probe().wait_for_runs(1);

  give_queue({{"per_key", {{"concurrency", 2}}}});
  cli_json({"reload"});
  wait_for_queue({{"running", 2}, {"waiting", 1}, {"done", 0}});
  give_queue({{"per_key", nullptr}});
  cli_json({"reload"});
  wait_for_queue({{"running", 3}, {"done", 0}});

  probe().open_gate("open");
}

TEST_F(Keys, APositionCountsTheJobsOfHigherPriorities) {
  configure_events(R"({"queues": {"keyed": {"key": "{k}"}},
    "events": {"Keyed": {"listeners": {"L": {"job": "Probe", "queue": "keyed"}}}}})"_json);
  for (const char* event : {"Ping", "Keyed"}) {
    for (const std::string level : {"low", "normal", "high"}) {
      for (const char* number : {"1", "2"}) send(level + number, {{"k", 1}}, event, {"--priority", level});
    }

    int position = 0;
    for (const char* id : {"high1", "high2", "normal1", "normal2", "low1", "low2"})
      EXPECT_EQ(status_of(id, event).at("position"), position++) << event << ' ' << id;
  }
}

TEST_F(Keys, AMoveKeepsEachKeysOrderOrIsRefused) {
  const json ordered{{"key", "{k}"}, {"ordered", true}};
  configure_events({{"queues", {{"work", ordered}, {"spare", ordered}, {"plain", json::object()}}}});
  start_host();
  send("first", {{"k", 1}, {"do", "retry"}, {"delay_ms", 3'600'000}});
  send("second", {{"k", 1}});
  wait_for_queue({{"retrying", 1}});
  EXPECT_TRUE(exits(cli({"queue", "move", "work", "plain"}), 1, {"differ"}));
  EXPECT_TRUE(exits(cli({"queue", "move", "work", "spare"}), 1, {"pause it first"}));
  cli_json({"queue", "pause", "work"});

  EXPECT_EQ(cli_json({"queue", "move", "work", "spare"}).at("moved"), 2);

  EXPECT_TRUE(has_fields(status_of("second"), {{"queue", "spare"}, {"waits_for", "key"}}));
  EXPECT_EQ(queue().at("keys"), 0);
  cli_json({"cancel", "Ping", "first"});
  EXPECT_EQ(started(2), (Words{"first", "second"}));
}

TEST_F(Keys, ARetryThatIsMovedToAKeyWithJobsStaysAheadOfItsOwnFollowers) {
  const json ordered{{"key", "{k}"}, {"ordered", true}};
  configure_events({{"queues", {{"work", ordered}, {"spare", ordered}}}});
  start_host();
  send("first", {{"k", 1}, {"do", {"retry", "done"}}, {"delay_ms", 3'600'000}});
  send("second", {{"k", 1}});
  wait_for_queue({{"retrying", 1}});
  for (const char* name : {"work", "spare"}) cli_json({"queue", "pause", name});
  enqueue("Probe", R"({"k": 1, "n": "there"})", {"--queue", "spare"});

  cli_json({"queue", "move", "work", "spare"});
  cli_json({"queue", "resume", "spare"});

  EXPECT_EQ(started(4), (Words{"first", "there", "first", "second"}));
}

TEST_F(Keys, ClearingARetryDoesNotStartTheJobsBehindIt) {
  give_queue({{"key", "{k}"}, {"ordered", true}});
  start_host();
  for (const Arguments& only : {Arguments{"--key", "1"}, Arguments{}}) {
    enqueue_all("Probe", {R"({"k": 1, "do": "retry", "delay_ms": 3600000})", R"({"k": 1})"});
    enqueue_all("Probe", Words(3000, R"({"k": 2})"), {"--delay", "2h"});
    wait_for_queue({{"retrying", 1}});
    Arguments clear{"queue", "clear", "work", "--yes"};
    clear.insert(clear.end(), only.begin(), only.end());

    cli_json(clear);

    EXPECT_TRUE(has_fields(queue(), {{"waiting", 0}, {"running", 0}, {"done", 0}, {"keys", 0}}));
  }
}

TEST_F(Keys, AJobThatFellDueWhileNoHostRanIsAheadOfLaterOnes) {
  give_queue({{"key", "{k}"}, {"ordered", true}});
  send("first", {{"k", 1}}, "Ping", {"--delay", "1ms"});
  wait_for_status("first", {{"state", "waiting"}});
  send("second", {{"k", 1}});

  start_host();

  EXPECT_EQ(started(2), (Words{"first", "second"}));
}

TEST_F(Keys, RulesThatAReloadRefusesKeepNoOlderHostOut) {
  start_host();
  give_listener({{"job", "Missing"}, {"priority", "high"}});

  EXPECT_TRUE(exits(cli({"reload"}), 1, {"Missing"}));

  EXPECT_EQ(redis().call({"EXISTS", "{jobdock}:level"}), 0);
}

TEST_F(Keys, TheConcurrencyInForceBindsAHostWithOtherFilesAndADeadHostsShareIsFreed) {
  configure({{"lease", "1s"}});
  const Host& other = start_host({"--config", copy_of_etc()});
  give_queue({{"concurrency", 1}});
  start_host().stop();
  const Host& own = start_host({"--queues", "work"});
  own.process().signal(SIGSTOP);
  // The first has no lock, as the kernel may take longer than a lease to close a killed worker's files.
  const std::string locking = R"({"gate": "open", "lock": "only"})";
  enqueue_all("Probe", {R"({"gate": "open"})", locking, locking});
  probe().wait_for_runs(1);
  own.process().signal(SIGCONT);
  EXPECT_TRUE(has_fields(queue(), {{"running", 1}, {"waiting", 2}}));

  other.kill();
  probe().wait_for_runs(2);
  probe().open_gate("open");

  wait_for_queue({{"done", 3}});
}

TEST_F(Keys, ABatchIsOneCallAndHasOneJobOfEachOrderedKey) {
  give_queue({{"key", "{k}"}, {"ordered", true}, {"concurrency", 1}});
  configure_events(R"({"jobs": {"Bulk": {"batch": {"size": 3, "wait": "1h"}}}})"_json);
  const Words jobs{R"({"k":1,"n":1})", R"({"k":1,"n":2})", R"({"k":2,"n":1})",
                   R"({"k":2,"n":2})", R"({"k":3,"n":1})", R"({"k":3,"n":2})"};
  enqueue_all("Bulk", jobs);

  start_host();

  wait_for_queue({{"done", 6}});
  EXPECT_EQ(probe().batches(),
            (std::vector<Words>{{jobs[0], jobs[2], jobs[4]}, {jobs[1], jobs[3], jobs[5]}}));
}

TEST_F(Keys, AnOpenBreakerLetsAnotherJobTryEachTimeAtNoCostInAttempts) {
  give_queue({{"workers", 1}, {"breaker", {{"failures", 1}, {"pause", "50ms"}}}});
  configure_events(
      R"({"jobs": {"Probe": {"tries": 2, "max_age": "1ms"}}, "alerts": {"rules": {"Down": {"breaker": true}}}})"_json);
  for (const char* id : {"a", "b", "c"}) send(id, {{"do", "retry"}, {"delay_ms", 1}, {"until", "up"}});

  const Host& host = start_host();

  const Words order = started(7);
  EXPECT_EQ(Words(order.begin(), order.begin() + 7), (Words{"a", "b", "c", "a", "b", "c", "a"}));
  const std::vector<json> runs = probe().runs();
  EXPECT_GE(runs.at(2).at("steady_ms").get<int64_t>() - runs.at(1).at("steady_ms").get<int64_t>(), 49);
  wait_until("the alert fires", [&] { return mentions(host.get("/v1/alerts").body, {"is open"}); });
  probe().open_gate("up");
  wait_for_queue({{"done", 3}, {"failed", 0}, {"breaker", "closed"}});
}

TEST_F(Keys, AShorterPauseHoldsAtOnceAndABadJobOfHighPriorityGetsNotEveryTrial) {
  give_queue({{"workers", 1}, {"breaker", {{"failures", 1}, {"pause", "1h"}}}});
  send("bad", {{"do", "retry"}, {"delay_ms", 1}}, "Ping", {"--priority", "high"});
  send("good", json::object());
  start_host();
  wait_for_status("good", {{"waits_for", "breaker"}});

  give_queue({{"breaker", {{"pause", "50ms"}}}});
  cli_json({"reload"});

  const Words order = started(3);
  EXPECT_EQ(std::count(order.begin(), order.begin() + 3, "good"), 1);
}

TEST_F(Keys, ADuplicateUsesNoPartOfARate) {
  give_queue({{"key", "{k}"}});
  configure_events(R"({"jobs": {"Probe": {"idempotency": {"key": "{n}"}}}})"_json);
  start_host();
  enqueue("Probe", R"({"k": 1, "n": "old"})");
  wait_for_queue({{"done", 1}});
  give_queue({{"rate", "1/h"}, {"per_key", {{"rate", "1/h"}}}});
  cli_json({"reload"});

  enqueue_all("Probe", {R"({"k": 1, "n": "old"})", R"({"k": 1, "n": "old"})", R"({"k": 1, "n": "new"})"});

  wait_for_queue({{"done", 4}});
  send("late", {{"k", 2}});
  EXPECT_EQ(status_of("late").at("waits_for"), "rate");
  EXPECT_EQ(started(2), (Words{"old", "new"}));
}

TEST_F(Keys, JobsThatWaitForAnIdempotencyKeyAreWoken) {
  configure_events(R"({"jobs": {"Probe": {"tries": 1, "idempotency": {"key": "{k}"}}}})"_json);
  start_host();
  send("holder", {{"k", 1}, {"gate", "open"}, {"do", "fail"}});
  probe().wait_for_runs(1);
  send("next", {{"k", 1}});
  wait_for_status("next", {{"state", "delayed"}, {"waits_for", "idempotency_key"}, {"due_at", nullptr}});
  ASSERT_TRUE(exits(cli({"emit", "Ping", "-"},
                        [] {
                          std::string lines;
                          for (int count = 0; count < 500; ++count) lines += "{\"k\": 1}\n";
                          return lines;
                        }()),
                    0));
  wait_for_queue({{"delayed", 501}});

  probe().open_gate("open");

  wait_for_queue({{"done", 501}, {"failed", 1}});
  EXPECT_EQ(started(2), (Words{"holder", "next"}));
}

TEST_F(Keys, AJobThatWaitsForAnIdempotencyKeyIsWokenAfterAMove) {
  configure_events(R"({"queues": {"spare": {}}, "jobs": {"Probe": {"idempotency": {"key": "{k}"}}}})"_json);
  start_host();
  enqueue_all("Probe", Words(2, R"({"k": 1, "gate": "open"})"));
  wait_for_queue({{"delayed", 1}});
  cli_json({"queue", "move", "work", "spare"});

  probe().open_gate("open");

  wait_for_queue({{"done", 1}}, "spare");
}

TEST_F(Keys, ALowJobThatIsHandedBackKeepsItsTurn) {
  // The host claims them all for a batch that never fills.
  configure_events(R"({"jobs": {"Bulk": {"batch": {"size": 100, "wait": "1h"}}}})"_json);
  enqueue("Bulk", R"({"n":"low"})", {"--priority", "low"});
  enqueue_all("Bulk", Words(30, R"({"n":"high"})"), {"--priority", "high"});
  const Host& host = start_host();
  wait_for_queue({{"running", 31}});
  host.stop();

  configure_events(R"({"jobs": {"Bulk": {"batch": {"size": 31}}}})"_json);
  start_host();

  wait_for_queue({{"done", 31}});
  EXPECT_EQ(probe().batches().at(0).at(0), R"({"n":"low"})");
}

TEST_F(Keys, AtAndPriorityComeByEveryWayIn) {
  give_queue({{"workers", 1}});
  give_listener({{"priority", "low"}});
  const Host& host = start_host();
  cli_json({"queue", "pause", "work"});
  send("listener's", json::object());
  send("cli", json::object(), "Ping", {"--priority", "normal", "--at", "2020-01-01T08:00:00+08:00"});
  host.post("/v1/events", R"({"event": "Ping", "priority": "high", "data": {"n": "http"}})");
  Client(redis().url()).enqueue("Probe", "work", R"({"n": "client"})", {.priority = Priority::high});
  push_to_inbox(R"({"event": "Ping", "id": "later", "at": "2035-01-01T08:00:00.5+08:00", "data": {}})");
  wait_for_queue({{"waiting", 4}, {"delayed", 1}});

  cli_json({"queue", "resume", "work"});

  EXPECT_EQ(started(4), (Words{"http", "client", "cli", "listener's"}));
  EXPECT_EQ(status_of("later").at("due_at"), "2035-01-01T00:00:00.501Z");
  EXPECT_TRUE(exits(cli({"emit", "Ping", "{}", "--at", "2035-01-01"}), 2, {"--at", "RFC 3339"}));
  for (const char* far : {"2200-01-01T00:00:00Z", "2300-01-01T00:00:00Z", "9999-01-01T00:00:00Z"})
    EXPECT_TRUE(exits(cli({"emit", "Ping", "{}", "--at", far}), 2, {"at most"})) << far;
  EXPECT_TRUE(
      exits(cli({"emit", "Ping", "{}", "--at", "2030-01-01T00:00:00Z", "--delay", "1s"}), 2, {"keep one"}));
  EXPECT_TRUE(is_problem(host.post("/v1/events", R"({"event": "Ping", "priority": "hihg", "data": {}})"), 422,
                         {"priority", "high"}));
}

TEST_F(Keys, RulesAreRefusedByNameWhileAHostOfTheFirstReleaseLives) {
  start_host();
  send("1", json::object(), "Ping", {"--delay", "1h"});
  redis().call({"SET", "{jobdock}:lease:old", R"({"name": "web9:77", "pid": 77, "state": "draining"})"});
  redis().call({"ZADD", "{jobdock}:leases", "99999999999999", "old"});

  give_queue({{"concurrency", 1}});
  EXPECT_TRUE(exits(cli({"reload"}), 1, {"web9:77"}));
  EXPECT_TRUE(exits(cli({"run"}), 2, {"web9:77"}));
  EXPECT_TRUE(exits(cli({"cancel", "Ping", "1"}), 2, {"web9:77"}));
  EXPECT_TRUE(exits(cli({"emit", "Ping", "{}", "--priority", "high"}), 2, {"web9:77"}));
  push_to_inbox(R"({"event": "Ping", "priority": "high", "data": {}})");
  push_to_inbox(R"({"event": "Ping", "data": {}})");

  EXPECT_TRUE(mentions(wait_for_failed(1).dump(), {"web9:77"}));
  wait_for_queue({{"done", 1}});
  EXPECT_EQ(redis().call({"EXISTS", "{jobdock}:level"}), 0);
}

TEST_F(Keys, ACombinationWithNoSafeMeaningIsAnErrorThatSaysWhy) {
  configure_events(R"({
    "queues": {"a": {"ordered": true}, "b": {"per_key": {"rate": "1/m"}}, "c": {"key": "order"},
               "work": {"key": "{k}", "ordered": true, "per_key": {"concurrency": 2}},
               "d": {"key": "{k}", "ordered": "yes", "concurrency": 0, "breaker": {"failures": 3}}},
    "events": {"Ping": {"listeners": {"OnPing": {"debounce": {"key": "{k}", "wait": "1m", "max_wait": "1s"},
                                                 "priority": "urgent", "cancel_on": {"event": "Pong", "key": "{k}"}}}}}})"_json);

  EXPECT_TRUE(
      exits(cli({"check"}), 2,
            {"queues.a.ordered", "queues.b.per_key", "in braces", "one job at a time", "queues.d.ordered",
             "queues.d.concurrency", "breaker.pause", "would overtake", "max_wait", "urgent", "Pong"}));
}

}  // namespace
}  // namespace jobdock::test
