// What the Failed and Search pages need of the API: figures that are true, and actions that cover what was
// shown.
#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class FailedRows : public Deployment, public testing::WithParamInterface<Engine> {
 protected:
  FailedRows() : database(use_database(GetParam())) {}

  // One job for each reason, in any order.
  void fail_with(const Words& reasons, const Arguments& options = {}) {
    Words data;
    for (const std::string& reason : reasons) data.push_back(json{{"do", "fail"}, {"reason", reason}}.dump());
    const size_t before = std::stoul(rows());
    enqueue_all("Probe", data, options);
    wait_for_rows(before + reasons.size());
  }

  std::string rows() { return database.value("SELECT COUNT(*) FROM jobdock_failed_jobs"); }
  void wait_for_rows(size_t count) {
    wait_until_equal(
        "the number of rows", [&] { return rows(); }, std::to_string(count));
  }

  Database& database;
};

#define ON_BOTH_ENGINES(suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values(Engine::mariadb, Engine::sqlite), \
                           [](const auto& engine) { return name_of(engine.param); })

ON_BOTH_ENGINES(FailedRows);

TEST_P(FailedRows, ABulkActionCoversWhatWasShownOrNothing) {
  const Host& host = start_host();
  fail_with({"timeout 1", "timeout 2", "refused"});
  const json shown = host.get("/v1/failed/causes?error=timeout&since=1h").json();
  fail_with({"timeout 3"});
  json selection{{"error", "timeout"}, {"since", shown.at("since")}, {"at_most", shown.at("rows")}};

  for (const std::string action : {"retry", "forget"}) {
    EXPECT_TRUE(is_problem(host.post("/v1/failed/" + action, selection.dump()), 409, {"from 2 to 3"}));
  }
  EXPECT_EQ(rows(), "4");

  selection["before"] = shown.at("newest_id").get<int64_t>() + 1;
  EXPECT_EQ(host.post("/v1/failed/forget", selection.dump()).json().at("forgotten"), 2);
  EXPECT_EQ(host.get("/v1/failed?error=timeout").json().at(0).at("error"), "timeout 3");
  EXPECT_TRUE(is_problem(host.post("/v1/failed/forget", R"({"all": true, "at_most": 0})"), 422, {"at_most"}));
}

TEST_P(FailedRows, TheCountsOfTwoActionsAtOnceAddUp) {
  constexpr int count = 1500;
  configure({{"log", {{"level", "error"}}}});
  cli_json({"failed", "list"});
  launch_host();
  const auto twice_at_once = [&](const Arguments& arguments, const char* verb) {
    auto first = std::async(std::launch::async, [&] { return cli_json(arguments); });
    const json reports{cli_json(arguments), first.get()};
    for (const char* figure : {"matched", verb}) {
      EXPECT_EQ(reports[0].at(figure).get<int>() + reports[1].at(figure).get<int>(), count) << reports;
    }
  };

  enqueue_all("Tally", Words(count, R"("fails")"));
  wait_for_rows(count);
  cli_json({"queue", "pause", "work"});
  twice_at_once({"failed", "retry", "--all"}, "retried");
  EXPECT_EQ(queue().at("waiting").get<int>() + queue().at("failed").get<int>(), 2 * count);

  cli_json({"queue", "resume", "work"});
  wait_for_rows(count);
  twice_at_once({"failed", "forget", "--all", "--yes"}, "forgotten");
}

TEST_P(FailedRows, TheLooseErrorFilterIgnoresCaseAndTakesACausesOwnText) {
  const Host& host = start_host();
  const std::string long_line(300, 'x');
  fail_with({"Timeout of order 1", "Timeout of order 22", "timeout of order none", "ОШИБКА Ärger", "see #12",
             "see 512", long_line + "a", long_line + "b"});
  const auto found = [&](const std::string& text) {
    return cli_json({"failed", "list", "--error", text, "--loose"}).size();
  };

  EXPECT_EQ(cli_json({"failed", "list", "--error", "Timeout"}).size(), 2);
  EXPECT_EQ(cli_json({"failed", "list", "--error", "of order #"}).size(), 0);
  EXPECT_EQ(found("tIMEOUT"), 3);
  EXPECT_EQ(found("ошибка ärger"), 1);
  EXPECT_EQ(found("arger"), 0);
  EXPECT_EQ(found("of ORDER #"), 2);
  EXPECT_EQ(found("#12"), 1);
  const json causes = host.get("/v1/failed/causes").json().at("causes");
  ASSERT_EQ(causes.size(), 6);
  for (const json& cause : causes) EXPECT_EQ(found(cause.at("error")), cause.at("rows")) << cause;
}

TEST_P(FailedRows, CausesArePagedPastAHundred) {
  const Host& host = start_host();
  Words reasons;
  for (size_t length = 1; length <= 130; ++length) reasons.emplace_back(length, 'x');
  fail_with(reasons);

  std::set<std::string> errors;
  for (const std::string offset : {"0", "100", "200"}) {
    const json page = host.get("/v1/failed/causes?offset=" + offset).json();
    EXPECT_TRUE(has_fields(page, {{"rows", 130}, {"cause_count", 130}, {"newest_id", 130}}));
    for (const json& cause : page.at("causes")) EXPECT_TRUE(errors.insert(cause.at("error")).second);
  }
  EXPECT_EQ(errors.size(), 130);
  EXPECT_TRUE(is_problem(host.get("/v1/failed/causes?offset=-1"), 422, {"offset"}));
}

TEST_P(FailedRows, ACauseShowsTheMixOfItsCodes) {
  const Host& host = start_host();
  fail_with({"order 1: error 28"});
  Words reasons;
  for (int order = 2; order <= 250; ++order)
    reasons.push_back("order " + std::to_string(order) + ": error 7");
  fail_with(reasons);

  const json cause = host.get("/v1/failed/causes?mix=true").json().at("causes").at(0);

  EXPECT_TRUE(has_fields(cause, R"({"error": "order #: error #", "rows": 250, "mix_rows": 250, "mix": [
    {"error": "order #: error 7", "rows": 249}, {"error": "order #: error 28", "rows": 1}]})"_json));
}

TEST_P(FailedRows, SearchGivesTheTotalAndEveryRowOfATrace) {
  const Host& host = start_host();
  fail_with(Words(80, "refused"), {"--trace-id", "shared"});

  const json first = host.get("/v1/search?id=shared").json();
  const json rest = host.get("/v1/search?id=shared&before=" + first.at("next_before").dump()).json();

  std::set<int64_t> ids;
  for (const json& page : {first, rest}) {
    EXPECT_EQ(page.at("failed_total"), 80);
    for (const json& row : page.at("failed")) EXPECT_TRUE(ids.insert(row.at("id").get<int64_t>()).second);
  }
  EXPECT_EQ(ids.size(), 80);
  EXPECT_EQ(rest.at("next_before"), nullptr);
}

TEST_P(FailedRows, SearchFindsTheFailureThatAnEventCaused) {
  install_plugin("spare");
  configure_events(R"({"events": {"Pong": {"listeners": {"OnPong": {"job": "Spare", "queue": "work"}}}},
    "jobs": {"Spare": {"settings": {"script": {"do": "fail", "reason": "no stock"}}}}})"_json);
  const Host& host = start_host();
  for (const char* id : {"1", "2"})
    emit("Ping", R"({"emit": "Pong"})", {"--id", id, "--trace-id", std::string("t") + id});
  wait_for_rows(2);

  const json found = host.get("/v1/search?id=1").json();

  ASSERT_EQ(found.at("failed").size(), 1);
  EXPECT_TRUE(
      has_fields(found.at("failed").at(0), {{"error", "no stock"}, {"trace_id", "t1"}, {"caused", true}}));
  EXPECT_TRUE(has_fields(found.at("events").at(0), {{"event", "Ping"}, {"caused", false}}));
  EXPECT_TRUE(has_fields(found.at("events").at(1), {{"event", "Pong"}, {"caused", true}}));
  EXPECT_GT(redis().call({"PTTL", "{jobdock}:traces:1"}), 0);
}

TEST_P(FailedRows, SearchSaysThatARowIsGoneAndAnswersWithoutRedis) {
  const Host& host = start_host();
  for (const char* id : {"1", "2"}) emit("Ping", R"({"do": "fail"})", {"--id", id});
  wait_for_rows(2);
  const auto listener = [&] {
    return host.get("/v1/search?id=1").json().at("events").at(0).at("listeners").at(0);
  };
  EXPECT_EQ(listener().at("row_gone"), false);

  cli_json({"failed", "forget", listener().at("row").dump(), "--yes"});
  wait_until("the row is known to be gone", [&] { return listener().at("row_gone") == true; });
  EXPECT_EQ(listener().at("row"), nullptr);

  redis().stop();
  EXPECT_TRUE(is_problem(host.get("/v1/search?id=2"), 503, {"Redis"}));
  const json found = host.get("/v1/search?id=2&partial=true").json();
  EXPECT_TRUE(mentions(found.at("redis_error"), {"Redis"}));
  EXPECT_EQ(found.at("failed").size(), 1);
}

// Redis refuses EXPIRE alone, which is as if it had failed, or the process had died, just after the delete.
class Markers : public FailedRows {
 protected:
  void allow_expiry(bool allowed) {
    redis().call({"ACL", "SETUSER", "default", allowed ? "+expire" : "-expire"});
  }

  int64_t ttl_of_the_marker() {
    const json markers = redis().call({"KEYS", "{jobdock}:handed:*"});
    return redis().call({"TTL", markers.at(0)});
  }

  void expect_the_next_host_to_let_it_expire() {
    ASSERT_EQ(ttl_of_the_marker(), -1);
    allow_expiry(true);
    start_host();
    wait_until("the marker has a time to live", [&] { return ttl_of_the_marker() > 0; });
  }
};

ON_BOTH_ENGINES(Markers);

TEST_P(Markers, OfARetriedRowExpireThoughRedisFailedAfterTheDelete) {
  const Host& host = start_host();
  fail_with({"refused"});
  host.stop();
  allow_expiry(false);

  EXPECT_TRUE(exits(cli({"failed", "retry", "--all"}), 1));

  EXPECT_EQ(rows(), "0");
  expect_the_next_host_to_let_it_expire();
}

TEST_P(Markers, OfAnOutboxRowExpireThoughItsHostDiedAfterTheDelete) {
  configure({{"outbox", true}});
  const Host& host = start_host();
  allow_expiry(false);

  database.query("INSERT INTO jobdock_outbox (event, data) VALUES ('Ping', '{}')");
  wait_until("the row is deleted", [&] { return database.query("SELECT id FROM jobdock_outbox").empty(); });
  host.kill();

  expect_the_next_host_to_let_it_expire();
}

// Probe is compensated by Spare, which fails too.
class DeadLetter : public FailedRows {
 protected:
  DeadLetter() {
    install_plugin("spare");
    configure_events(R"({"jobs": {"Probe": {"on_failure": {"job": "Spare", "queue": "work"}},
      "Spare": {"settings": {"script": {"do": "fail", "reason": "no stock table"}}}}})"_json);
    host = &start_host();
  }

  static constexpr const char* curable = R"({"do": "fail", "until": "cured", "reason": "库存不足"})";

  // Once both have failed.
  void note_rows() {
    const json both = wait_for_failed(2);
    letter = both.at(0).at("id").dump();
    undone = both.at(1);
  }

  json undoes() const { return host->get("/v1/failed/" + letter).json().at("undoes"); }

  const Host* host;
  std::string letter;
  json undone;
};

ON_BOTH_ENGINES(DeadLetter);

TEST_P(DeadLetter, IsRetriedWithTheErrorOfTheJobThatItUndoes) {
  enqueue("Probe", curable);
  note_rows();
  cli_json({"failed", "forget", undone.at("id").dump(), "--yes"});

  for (const size_t runs : {3, 4}) {
    cli_json({"failed", "retry", "--dead"});
    EXPECT_EQ(probe().wait_for_runs(runs).back().at("error"), "库存不足");
    EXPECT_EQ(wait_for_failed(1).at(0).at("error"), "no stock table");
  }
}

TEST_P(DeadLetter, OfAnEarlierReleaseGetsThatErrorFromTheJobsRow) {
  enqueue("Probe", curable);
  note_rows();
  database.query("UPDATE jobdock_failed_jobs SET error = 'no stock table' WHERE dead_letter = 1");

  cli_json({"failed", "retry", "--dead"});

  EXPECT_EQ(probe().wait_for_runs(3).back().at("error"), "库存不足");
}

TEST_P(DeadLetter, NamesItsJobAndNeedsForceOnceThatWasRetried) {
  const std::string job_id = enqueue("Probe", curable).at("id");
  note_rows();
  EXPECT_EQ(undoes(), json({{"job_id", job_id},
                            {"job", "Probe"},
                            {"error", "库存不足"},
                            {"row", undone.at("id")},
                            {"state", "failed"}}));

  probe().open_gate("cured");
  cli_json({"failed", "retry", undone.at("id").dump(), "--force"});
  wait_for_queue({{"done", 1}});

  EXPECT_TRUE(has_fields(undoes(), {{"job", "Probe"}, {"row", nullptr}, {"state", "retried"}}));
  EXPECT_TRUE(exits(cli({"failed", "show", letter}), 0, {job_id, "retried since"}));
  EXPECT_TRUE(exits(cli({"failed", "retry", letter}), 1, {"good work", "--force"}));
  EXPECT_EQ(cli_json({"failed", "retry", letter, "--force"}).at("retried"), 1);
}

TEST_P(DeadLetter, TellsAJobThatFailedAgainFromOneThatWasForgotten) {
  emit("Ping", curable);
  note_rows();

  cli_json({"failed", "retry", undone.at("id").dump(), "--force"});
  const json again = wait_for_failed(3).at(1).at("id");
  EXPECT_TRUE(has_fields(undoes(), {{"row", again}, {"state", "failed_again"}}));

  cli_json({"failed", "forget", again.dump(), "--yes"});
  EXPECT_TRUE(has_fields(undoes(), {{"row", nullptr}, {"state", "unknown"}}));
}

TEST_P(DeadLetter, IsNotTakenForTheRowOfTheListenerThatFailedFirst) {
  emit("Ping", curable, {"--trace-id", "trace-1"});
  note_rows();

  const json found = host->get("/v1/search?id=trace-1").json();

  EXPECT_EQ(found.at("events").at(0).at("listeners").at(0).at("row"), undone.at("id"));
}

TEST_P(DeadLetter, ANoticeOverHttpNamesNoFlagOfTheCommandLine) {
  enqueue("Probe", curable);
  note_rows();

  const HttpReply reply = host->post("/v1/failed/retry", R"({"all": true, "dry_run": true})");

  EXPECT_FALSE(mentions(reply.body, {"--"}));
  EXPECT_TRUE(has_fields(reply.json().at("skipped").at(0), {{"id", undone.at("id")}, {"forceable", true}}));
}

}  // namespace
}  // namespace jobdock::test
