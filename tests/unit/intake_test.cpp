#include <gmock/gmock.h>

#include <future>
#include <jobdock/client.hpp>

#include "intake/combining_sender.hpp"
#include "intake/retry/retry.hpp"
#include "intake/sources/inbox.hpp"
#include "intake/sources/outbox.hpp"
#include "intake/sources/sources.hpp"
#include "store/queues.hpp"
#include "store/status.hpp"
#include "support/assertions.hpp"
#include "support/tcp_proxy.hpp"
#include "unit/servers.hpp"
#include "unit/thrown.hpp"

namespace jobdock::runner {
namespace {

using test::mentions;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using State = ListenerStatus::State;

// Paid always puts Send on "mail", and Count on "stat" for some orders.
Routes shop_routes() {
  Routes routes{.queues = {"mail", "stat"}};
  routes.events["Paid"].listeners = {
      {.name = "Mail", .job = "Send", .queue = "mail"},
      {.name = "Stat", .job = "Count", .queue = "stat", .when = {{"via", {R"("web")", "1", "null"}}}}};
  return routes;
}

Routes with_event(const std::string& name, Routes routes = shop_routes()) {
  routes.events[name].listeners = {{.name = "Mail", .job = "Send", .queue = "mail"}};
  return routes;
}

Message paid(std::string_view data, const std::string& id = "") {
  return {.event = "Paid", .id = id, .data = data};
}

void run_twice_at_once(const std::function<void()>& work) {
  auto other = std::async(std::launch::async, work);
  work();
  other.get();
}

template <class Servers>
class WithProducer : public Servers {
 protected:
  WithProducer() { publish_routes(this->redis, shop_routes()); }

  void route_all() {
    while (WorkList::inbox(this->redis).depth() > 0) route_inbox(producer, {});
  }

  Producer producer{this->redis};
};

using Producing = WithProducer<WithRedis>;

TEST_F(Producing, GivesEachListenerItsOwnJobWithTheSameBytes) {
  const std::string data = R"({ "via" : "web", "total": 1.10, "id": 123456789012345678901234567890 })";
  const Receipt receipt = producer.send(paid(data));
  EXPECT_THAT(receipt.listeners, ElementsAre("Mail", "Stat"));

  const Strings mail = list("waiting:mail");
  const Strings stat = list("waiting:stat");
  const Record send = decode_record(mail.at(0));
  const Record count = decode_record(stat.at(0));
  EXPECT_NE(send.id, count.id);
  EXPECT_EQ(count.job, "Count");
  EXPECT_EQ(count.listener, "Stat");
  for (const Record& record : {send, count}) {
    EXPECT_EQ(record.data, data);
    EXPECT_EQ(record.event_id, receipt.id);
    EXPECT_EQ(record.trace_id, receipt.trace_id);
  }
}

TEST_F(Producing, MatchesWhenByValueAndNotBySpelling) {
  for (const char* data : {R"({"via":"w\u0065b"})", R"({"vi\u0061":1.0})", R"({"via":1e0})",
                           R"({"via":null})", R"({"via":"app","via":"web"})"}) {
    EXPECT_THAT(producer.send(paid(data)).listeners, ElementsAre("Mail", "Stat")) << data;
  }
  for (const char* data : {"{}", R"({"via":"Web"})", R"({"via":"1"})", R"({"via":true})",
                           R"({"via":["web"]})", R"({"x":{"via":"web"}})", R"(["web"])", R"("web")"}) {
    const Receipt receipt = producer.send(paid(data));
    EXPECT_THAT(receipt.listeners, ElementsAre("Mail")) << data;
    EXPECT_THAT(read_status(redis, "Paid", receipt.id),
                testing::Contains(testing::Field(&ListenerStatus::state, State::skipped)));
  }
}

TEST_F(Producing, ThreadsShareTripsAndEachGetsItsOwnAnswer) {
  constexpr int threads = 32;
  constexpr int each = 10;
  const test::TcpProxy far(server.address(), Millis(5));
  Redis far_redis(parse_redis_url("redis://" + far.address(), {}), "jobdock");
  Producer far_producer(far_redis);
  CombiningSender sender(far_producer);
  sender.send(paid("{}", "repeat"));
  redis.command({"CONFIG", "RESETSTAT"});

  const auto send_some = [&](int thread) {
    for (int number = 0; number < each; ++number) {
      const std::string id = cat(thread, "-", number);
      const Receipt receipt = sender.send(paid("{}", id));
      EXPECT_EQ(receipt.id, id);
      EXPECT_FALSE(receipt.duplicate);
    }
    EXPECT_TRUE(sender.send(paid("{}", "repeat")).duplicate);
    EXPECT_THROW(sender.send({.event = "Unknown", .data = "{}"}), Unroutable);
  };
  {
    std::vector<std::jthread> senders;
    for (int thread = 0; thread < threads; ++thread) senders.emplace_back(send_some, thread);
  }

  EXPECT_THAT(list("waiting:mail"), SizeIs(threads * each + 1));
  // enqueue.lua calls it once.
  const std::string calls = "cmdstat_setnx:calls=";
  const std::string statistics = redis.command({"INFO", "commandstats"}).text;
  EXPECT_LT(std::stoi(statistics.substr(statistics.find(calls) + calls.size())), threads * each);
}

TEST_F(Producing, AddsTheListenersDelayToTheMessages) {
  Routes routes = shop_routes();
  routes.events["Paid"].listeners[0].delay = std::chrono::hours(1);
  publish_routes(redis, routes);
  producer.send({.event = "Paid", .data = R"({"via":1})", .delay = std::chrono::hours(2)});

  const auto due = [&](const std::string& queue) {
    return std::stoll(
        redis.command({"ZRANGE", redis.key("delayed:" + queue), "0", "0", "WITHSCORES"})[1].text);
  };
  EXPECT_EQ(due("mail") - due("stat"), 3'600'000);
  EXPECT_NEAR(static_cast<double>(due("stat")) / 1000 - std::stod(redis.command({"TIME"})[0].text), 7200,
              600);
}

TEST_F(Producing, RemembersOnlyTheIdsThatAProducerGave) {
  producer.send(paid("0"));
  EXPECT_THAT(keys("seen:*"), IsEmpty());

  const std::vector<Receipt> receipts =
      producer.send(std::vector{paid("1", "7"), paid("2", "7"), paid("3", "8")});
  EXPECT_FALSE(receipts[0].duplicate);
  EXPECT_TRUE(receipts[1].duplicate);
  EXPECT_THAT(receipts[1].listeners, IsEmpty());
  EXPECT_THAT(waiting_data("mail"), ElementsAre("0", "1", "3"));
}

TEST_F(Producing, QueuesNothingIfOneMessageIsUnknown) {
  try {
    producer.send(std::vector{paid("{}"), Message{.event = "Payd", .data = "{}"}});
    ADD_FAILURE() << "it was accepted";
  } catch (const Unroutable& problem) {
    EXPECT_EQ(problem.index, 1U);
    EXPECT_TRUE(mentions(problem.what(), {"Payd", R"("Paid")"}));
  }
  const Message job{.job = "Send", .queue = "mial", .data = "{}"};
  EXPECT_TRUE(mentions(thrown<Unroutable>([&] { producer.check(job); }), {"mial", R"("mail")"}));
  EXPECT_THAT(list("waiting:mail"), IsEmpty());
}

TEST_F(Producing, RefusesMoreThanOneStepShouldDo) {
  const std::vector messages(50'001, paid(R"({"via":1})"));
  EXPECT_TRUE(mentions(thrown<TooLarge>([&] { producer.send(messages); }), {"100000 jobs", "fewer"}));
  EXPECT_THAT(list("waiting:mail"), IsEmpty());
}

TEST_F(Producing, FollowsEachNewRevisionAtOnce) {
  producer.send(paid("1"));
  Routes routes = shop_routes();
  routes.events["Paid"].listeners[0].queue = "stat";
  publish_routes(redis, routes);
  producer.send(paid("2"));
  EXPECT_THAT(waiting_data("stat"), ElementsAre("2"));

  publish_routes(redis, with_event("Shipped"));
  producer.send({.event = "Shipped", .data = "3"});
  publish_routes(redis, with_event("Refunded"));
  producer.check({.event = "Refunded", .data = "4"});
  EXPECT_THROW(producer.send({.event = "Shipped", .data = "5"}), Unroutable);
  EXPECT_THAT(waiting_data("mail"), ElementsAre("1", "3"));
}

TEST_F(Producing, RoutesByItsOwnFilesWhenToldTo) {
  producer.use(with_event("Shipped", {.queues = {"mail"}}));
  producer.send({.event = "Shipped", .data = "1"});
  EXPECT_THROW(producer.send(paid("2")), Unroutable);
  EXPECT_THAT(waiting_data("mail"), ElementsAre("1"));
}

TEST_F(Producing, LeavesTheInboxAloneWhileTheRoutesAreOfALaterRelease) {
  producer.send(paid("1"));
  redis.command({"HSET", redis.key("routes"), "revision", "later", "text", R"({"format":2})"});
  push("inbox", {format_message(paid("2"))});
  EXPECT_THROW(route_inbox(producer, {}), NoRoutes);
  EXPECT_THAT(list("inbox"), SizeIs(1));
}

TEST_F(Producing, RoutesTheInboxOnceAndInOrderOnTwoHosts) {
  const Strings expected = numbers(3000);
  Strings messages;
  for (const std::string& data : expected) messages.push_back(format_message(paid(data)));
  push("inbox", messages);
  const Log quiet({.level = Severity::warn});
  const runner::Setup setup;
  Sources first(redis, setup, quiet);
  Sources second(redis, setup, quiet);
  first.start(std::make_unique<InboxSource>());
  second.start(std::make_unique<InboxSource>());
  test::wait_until("the inbox is empty", [&] { return WorkList::inbox(redis).depth() == 0; });
  EXPECT_EQ(waiting_data("mail"), expected);
}

TEST_F(Producing, LogsOneLineForEachMessage) {
  push("inbox",
       {R"({"event":"Paid","id":7,"trace_id":"t1","data":1})", R"({"event":"Paid","id":"7","data":1})",
        R"({"job":"Send","queue":"mail","data":1})", "oops"});
  testing::internal::CaptureStderr();
  {
    // Its end waits until the lines are written.
    const Log log;
    Producer logging(redis, &log);
    route_inbox(logging, {});
  }
  using testing::ContainsRegex;
  EXPECT_THAT(test::lines_of(testing::internal::GetCapturedStderr()),
              ElementsAre(ContainsRegex("INFO +event accepted event=Paid event_id=7 trace_id=t1"),
                          ContainsRegex("INFO +event duplicate event=Paid event_id=7 trace_id=."),
                          ContainsRegex("INFO +job accepted job=Send job_id=.+ queue=mail trace_id=."),
                          ContainsRegex("ERROR message refused trace_id=.+ error=.*not valid JSON")));
}

using SdkClient = WithProducer<WithRedis>;

TEST_F(SdkClient, RoutesByThePublishedRoutes) {
  Client client(server.url());
  const jobdock::Receipt receipt = client.emit("Paid", "1", {.id = "7", .trace_id = "t"});
  EXPECT_TRUE(receipt.routed);
  EXPECT_EQ(receipt.trace_id, "t");
  EXPECT_THAT(receipt.listeners, ElementsAre("Mail"));
  EXPECT_TRUE(client.emit("Paid", "2", {.id = "7"}).duplicate);
  const std::string job_id = client.enqueue("Send", "mail", "3").id;
  EXPECT_THAT(waiting_data("mail"), ElementsAre("1", "3"));
  EXPECT_EQ(decode_record(list("waiting:mail")[1]).id, job_id);
}

TEST_F(SdkClient, WritesToTheInboxUntilThereAreRoutes) {
  redis.command({"FLUSHALL"});
  Client client(server.url());
  const jobdock::Receipt receipt = client.emit("Paid", "1");
  EXPECT_FALSE(receipt.routed);

  publish_routes(redis, shop_routes());
  route_all();
  EXPECT_THAT(read_status(redis, "Paid", receipt.id), SizeIs(2));
  EXPECT_TRUE(client.emit("Paid", "2").routed);
}

TEST_F(SdkClient, TellsBadMessagesFromOutages) {
  EXPECT_THROW(Client("http://127.0.0.1"), std::invalid_argument);
  EXPECT_THROW(Client(server.url(), "{x}"), std::invalid_argument);
  Client client(server.url());
  const auto refusal = [&](const jobdock::Message& second) {
    return thrown<InvalidMessage>([&] { client.send({{.event = "Paid", .data = "1"}, second}); });
  };
  EXPECT_TRUE(mentions(refusal({.event = "Payd", .data = "1"}), {"message 2 of 2", "Payd"}));
  EXPECT_TRUE(mentions(refusal({.event = "Paid", .data = "{"}), {"message 2 of 2", "JSON"}));
  EXPECT_THAT(list("waiting:mail"), IsEmpty());

  server.stop();
  EXPECT_TRUE(mentions(thrown<Unavailable>([&] { client.emit("Paid", "1"); }), {server.address()}));
  server.start();
  EXPECT_NO_THROW(client.emit("Paid", "1"));
}

class Retrying : public WithProducer<WithSql> {
 protected:
  RetryTotals retry(const RetryOptions& options = {}) {
    reasons.clear();
    return retry_failed(failed_jobs, producer, {}, options,
                        [&](int64_t /*id*/, const SkipReason& reason) { reasons.push_back(reason.text); });
  }

  static Failure of_listener(const std::string& key) {
    Failure failure = failure_of(key);
    failure.event = "Paid";
    failure.event_id = key;
    failure.listener = "Mail";
    return failure;
  }

  Strings reasons;
};
ON_BOTH_ENGINES(Retrying);

TEST_P(Retrying, GivesTheSameJobFreshAttemptsAndRevivesItsStatus) {
  producer.send(paid("{}", "7"));
  empty_queue(redis, "mail", "", 1);
  Failure dead_letter = of_listener("8");
  dead_letter.dead_letter = true;
  failed_jobs.record(std::vector{of_listener("7"), dead_letter});

  EXPECT_EQ(retry().retried, 2);
  EXPECT_THAT(rows(), IsEmpty());
  const Strings records = list("waiting:mail");
  const Record record = decode_record(records.at(0));
  EXPECT_EQ(record.id, "job-7");
  EXPECT_EQ(record.trace_id, "trace");
  EXPECT_EQ(record.attempts, 0);
  EXPECT_EQ(record.first_due_ms, 0);
  EXPECT_FALSE(record.compensates);
  EXPECT_THAT(read_status(redis, "Paid", "7"),
              testing::UnorderedElementsAre(testing::Field(&ListenerStatus::state, State::waiting),
                                            testing::Field(&ListenerStatus::state, State::skipped)));
  EXPECT_EQ(redis.command({"PTTL", keys("status:*").at(0)}).integer, -1);

  EXPECT_TRUE(decode_record(records.at(1)).compensates);
  EXPECT_THAT(read_status(redis, "Paid", "8"), IsEmpty());
  for (const std::string& marker : keys("handed:*")) EXPECT_GT(redis.command({"TTL", marker}).integer, 0);
}

TEST_P(Retrying, LeavesARowThatItMustNotOrCannotQueue) {
  std::vector failures{failure_of("compensated"), failure_of("homeless"), failure_of("edited", "{"),
                       of_listener("moved")};
  failures[0].compensated = true;
  failures[1].queue = failures[3].queue = "post";
  failed_jobs.record(failures);

  EXPECT_EQ(retry({.dry_run = true}).retried, 1);
  const Strings foreseen = reasons;
  EXPECT_THAT(list("waiting:mail"), IsEmpty());

  const RetryTotals totals = retry();
  EXPECT_EQ(totals.matched, 4);
  EXPECT_EQ(totals.retried, 1);
  using testing::HasSubstr;
  EXPECT_THAT(reasons, ElementsAre(HasSubstr("forced"), HasSubstr("unknown queue"), HasSubstr("JSON")));
  EXPECT_EQ(reasons, foreseen);

  EXPECT_EQ(retry({.force = true}).retried, 1);
  EXPECT_THAT(list("waiting:mail"), SizeIs(2));
  EXPECT_THAT(rows(), SizeIs(2));
}

TEST_P(Retrying, RoutesAnInboxMessageOnceTheConfigKnowsIt) {
  push("inbox", {R"({"event":"Shipped","id":7,"data": [1.10]})", "\xFF oops", "", format_message(paid("0"))});
  route_all();
  archive();
  const std::vector<FailedJob> refused = rows();
  ASSERT_THAT(refused, SizeIs(3));
  EXPECT_EQ(refused[1].failure.data, "\xFF oops");
  EXPECT_TRUE(mentions(refused[2].failure.error, {"unknown event", "Shipped"}));
  EXPECT_EQ(retry().retried, 0);

  publish_routes(redis, with_event("Shipped"));
  EXPECT_EQ(retry().retried, 1);
  EXPECT_THAT(waiting_data("mail"), ElementsAre("0", "[1.10]"));
  EXPECT_THAT(read_status(redis, "Shipped", "7"), SizeIs(1));
}

TEST_P(Retrying, NeitherLosesNorRepeatsARowWhenItIsCutShort) {
  failed_jobs.record(numbered_failures(1));
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_THROW(retry(), RedisFull);
  EXPECT_THAT(rows(), SizeIs(1));

  redis.command({"CONFIG", "SET", "maxmemory", "0"});
  sql->query(
      GetParam() == test::Engine::sqlite
          ? "CREATE TRIGGER guard BEFORE DELETE ON jobdock_failed_jobs BEGIN SELECT RAISE(ABORT, 'no'); END"
          : "CREATE TRIGGER guard BEFORE DELETE ON jobdock_failed_jobs FOR EACH ROW SIGNAL SQLSTATE '45000'");
  EXPECT_THROW(retry(), Outage);
  sql->query("DROP TRIGGER guard");
  EXPECT_EQ(retry().retried, 1);
  EXPECT_THAT(rows(), IsEmpty());
  EXPECT_THAT(waiting_data("mail"), ElementsAre("0"));
}

TEST_P(Retrying, LetsAMarkerExpireOnlyOnceItsRowIsGoneFromItsOwnDatabase) {
  failed_jobs.record(numbered_failures(2));
  const Words names{marker_of(failure_of("0")), marker_of(failure_of("1"))};
  Markers(redis, failed_jobs.database()).list(names);
  for (const std::string& name : names) redis.command({"SET", redis.key("handed:" + name), ""});
  const auto sweep = [&](FailedJobs& rows) {
    Markers(redis, rows.database()).sweep([&](const Words& listed) {
      return rows.markers_without_rows(listed, {});
    });
  };
  const auto expires = [&](size_t at) {
    return redis.command({"TTL", redis.key("handed:" + names[at])}).integer > 0;
  };
  failed_jobs.forget({.limit = 1});

  const auto other = test::Database::create(GetParam());
  FailedJobs others(parse_database_url(other->url(), {}));
  sweep(others);
  EXPECT_FALSE(expires(0) || expires(1));
  sweep(failed_jobs);
  EXPECT_FALSE(expires(0));
  EXPECT_TRUE(expires(1));
}

TEST_P(Retrying, QueuesEachRowOnceAndInOrderWhenTwoOperatorsRetryAll) {
  failed_jobs.record(numbered_failures(1000));
  run_twice_at_once([&] { retry_failed(failed_jobs, producer, {}, {}, [](auto...) { ADD_FAILURE(); }); });
  EXPECT_EQ(waiting_data("mail"), numbers(1000));
  EXPECT_THAT(rows(), IsEmpty());
}

TEST_P(Retrying, LeavesAloneARowThatIsRecordedMeanwhile) {
  std::vector<Failure> failures = numbered_failures(600);
  failures[0].compensated = true;
  failed_jobs.record(failures);
  const auto fail_anew = [&](auto...) { failed_jobs.record(std::vector{failure_of("anew")}); };
  EXPECT_EQ(retry_failed(failed_jobs, producer, {}, {}, fail_anew).matched, 600);
  EXPECT_EQ(rows().at(0).failure.key, "anew");
}

class Relaying : public WithProducer<WithSql> {
 protected:
  Relaying() { outbox.prepare(); }

  void relay_all() {
    while (relay_outbox(outbox, producer, {})) {
    }
  }

  static std::string insert(const std::string& data) {
    return cat("INSERT INTO jobdock_outbox (event, data) VALUES ('Paid', '", data, "')");
  }

  Outbox outbox{sql_address()};
};
ON_BOTH_ENGINES(Relaying);

TEST_P(Relaying, QueuesARowAfterItsCommitAndOnlyThen) {
  sql->query("BEGIN");
  sql->query(insert("1"));
  relay_all();
  sql->query("ROLLBACK");
  sql->query("BEGIN");
  sql->query(R"(INSERT INTO jobdock_outbox (event, event_id, trace_id, data)
                VALUES ('Paid', 1042, 't', '{"订": "😀", "n": 1.10}'), ('Paid', '1042', NULL, '3'))");
  relay_all();
  EXPECT_THAT(list("waiting:mail"), IsEmpty());

  sql->query("COMMIT");
  relay_all();
  const Strings records = list("waiting:mail");
  EXPECT_THAT(data_of(records), ElementsAre(R"({"订": "😀", "n": 1.10})"));
  EXPECT_EQ(decode_record(records.at(0)).event_id, "1042");
  EXPECT_EQ(decode_record(records.at(0)).trace_id, "t");
  EXPECT_EQ(sql->value("SELECT COUNT(*) FROM jobdock_outbox"), "0");
  for (const std::string& marker : keys("handed:*")) EXPECT_GT(redis.command({"TTL", marker}).integer, 0);
}

// SQLite has one writer at a time.
using RelayingFromMariaDb = Relaying;
INSTANTIATE_TEST_SUITE_P(, RelayingFromMariaDb, testing::Values(test::Engine::mariadb));

TEST_P(RelayingFromMariaDb, NeitherWaitsForNorSkipsARowThatCommitsLate) {
  sql->query("BEGIN");
  sql->query(insert("0"));
  for (int row = 0; row < 20; ++row) sql->query_aside(insert("1"));
  relay_all();
  EXPECT_THAT(list("waiting:mail"), SizeIs(20));
  sql->query("COMMIT");
  relay_all();
  EXPECT_EQ(waiting_data("mail").back(), "0");
}

TEST_P(Relaying, TellsRowsApartThatHaveTheSameIdAndContent) {
  const std::string same_row = "INSERT INTO jobdock_outbox (id, event, data) VALUES (1, 'Paid', '1')";
  sql->query(same_row);
  relay_all();
  sql->query(same_row);
  relay_all();
  EXPECT_THAT(list("waiting:mail"), SizeIs(2));

  // The table is emptied and its id is used again, between the hand-over and the delete.
  sql->query(same_row);
  outbox.take(
      [&](auto) {
        sql->query("DELETE FROM jobdock_outbox");
        sql->query(same_row);
      },
      {});
  EXPECT_EQ(sql->value("SELECT COUNT(*) FROM jobdock_outbox"), "1");
}

TEST_P(Relaying, QueuesEachRowOnceAndInOrderOnTwoHosts) {
  sql->query("BEGIN");
  for (const std::string& data : numbers(1000)) sql->query(insert(data));
  sql->query("COMMIT");
  run_twice_at_once([&] { relay_all(); });
  EXPECT_EQ(waiting_data("mail"), numbers(1000));
}

TEST_P(Relaying, KnowsWhichMarkersStillHaveARow) {
  sql->query("INSERT INTO jobdock_outbox (id, event, marker, data) VALUES (7, 'Paid', 'new', '1')");
  EXPECT_THAT(outbox.markers_without_rows({"outbox:7:old", "outbox:7:new", "outbox:8:new"}, {}),
              ElementsAre("outbox:7:old", "outbox:8:new"));
}

TEST_P(Relaying, KeepsARowWhileRedisRefusesIt) {
  sql->query(insert("1"));
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_THROW(relay_all(), RedisFull);
  redis.command({"CONFIG", "SET", "maxmemory", "0"});
  relay_all();
  EXPECT_THAT(waiting_data("mail"), ElementsAre("1"));
}

TEST_P(Relaying, TurnsABadRowIntoAFailedRow) {
  const std::string large = '"' + std::string(max_data_bytes, 'x') + '"';
  for (const std::string& data : Strings{"{oops", "", large, std::string(max_kept_bytes + 1, '1')}) {
    sql->query(insert(data));
  }
  sql->query("INSERT INTO jobdock_outbox (event, marker, data) VALUES ('Payd', '', '1'), ('', '', '1')");
  sql->query(insert("1"));
  relay_all();
  archive();
  EXPECT_THAT(waiting_data("mail"), ElementsAre("1"));

  const std::vector<FailedJob> refused = rows();
  ASSERT_THAT(refused, SizeIs(6));
  EXPECT_TRUE(mentions(refused[0].failure.error, {"event's name", "empty"}));
  EXPECT_TRUE(mentions(refused[1].failure.error, {"Payd", R"("Paid")"}));
  EXPECT_TRUE(mentions(refused[2].failure.error, {"8388609 bytes", "kept"}));
  EXPECT_TRUE(refused[3].failure.data == large);
  EXPECT_TRUE(mentions(refused[5].failure.error, {"row 1 of the outbox", "JSON"}));
  EXPECT_EQ(refused[5].failure.data, "{oops");
}

}  // namespace
}  // namespace jobdock::runner
