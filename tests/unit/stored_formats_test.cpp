// What the first release left in Redis and SQL. Every later release must read it, so never change these
// bytes: a new version of a format adds tests of its own.
#include <gmock/gmock.h>

#include "config/routes_codec.hpp"
#include "model/failure.hpp"
#include "sql/outbox.hpp"
#include "store/enqueue.hpp"
#include "store/leases.hpp"
#include "store/queues.hpp"
#include "store/status.hpp"
#include "unit/queue_session.hpp"
#include "unit/servers.hpp"

namespace jobdock::runner {
namespace {

using namespace std::literals;
using testing::ElementsAre;

// Lengths are in octal, which unlike hex does not run on into the text.
constexpr std::string_view record_1 =
    "\1"                        // version
    "\x7B\x50\x69\xA8\x9C\x01"  // due
    "\2"                        // recoveries
    "\3"                        // tracked, compensates
    "\4\0"                      // attempts
    "\x00\x50\x69\xA8\x9C\x01"  // first due
    "\4\0oops"
    "\4Paid\0041042\4Mail"
    "\xC0\x27\x09\0\0\0"  // track
    "\2id\4Send\5trace[1.10]"sv;

constexpr std::string_view failure_1 =
    "\1"                        // version
    "\x7B\x50\x69\xA8\x9C\x01"  // failed at
    "\3key\2id\4Send\4mail\4Paid\0041042\4Mail\5trace\0031.0"
    "\3\0"  // attempts
    "\1\0"  // compensated, dead letter
    "\4\0oops[1.10]"sv;

constexpr std::string_view routes_1 =
    R"({"format":1,"queues":["mail"],"events":[{"name":"Paid","track_ms":600000,"dedupe_ms":0,"listeners":[)"
    R"({"name":"Mail","job":"Send","queue":"mail","when":{"via":["\"web\"","1"]},"delay_ms":100}]}]})";

void expect_failure_1(const Failure& failure) {
  EXPECT_THAT(
      (Strings{failure.key, failure.job_id, failure.job, failure.queue, failure.event, failure.event_id,
               failure.listener, failure.trace_id, failure.plugin_version, failure.error, failure.data}),
      ElementsAre("key", "id", "Send", "mail", "Paid", "1042", "Mail", "trace", "1.0", "oops", "[1.10]"));
  EXPECT_EQ(format_time(failure.failed_at_ms), "2026-03-01T08:00:00.123Z");
  EXPECT_EQ(failure.attempts, 3);
  EXPECT_TRUE(failure.compensated);
  EXPECT_FALSE(failure.dead_letter);
}

TEST(StoredFormats, RecordVersion1) {
  const Record record = decode_record(record_1);
  EXPECT_THAT((std::array{record.error, record.event, record.event_id, record.listener, record.id, record.job,
                          record.trace_id, record.data}),
              ElementsAre("oops", "Paid", "1042", "Mail", "id", "Send", "trace", "[1.10]"));
  EXPECT_EQ(format_time(record.due_ms), "2026-03-01T08:00:00.123Z");
  EXPECT_EQ(format_time(record.first_due_ms), "2026-03-01T08:00:00.000Z");
  EXPECT_EQ(record.recoveries, 2);
  EXPECT_EQ(record.attempts, 4);
  EXPECT_EQ(record.track, 10min);
  EXPECT_TRUE(record.compensates);
}

TEST(StoredFormats, FailureVersion1) {
  expect_failure_1(decode_failure(failure_1));
}

TEST(StoredFormats, RoutesVersion1) {
  const Routes routes = decode_routes(routes_1).value();
  EXPECT_THAT(routes.queues, ElementsAre("mail"));
  const Event& event = routes.events.at("Paid");
  EXPECT_EQ(event.track, 10min);
  EXPECT_EQ(event.dedupe, 0ms);
  const Listener& listener = event.listeners.at(0);
  EXPECT_THAT((Strings{listener.name, listener.job, listener.queue}), ElementsAre("Mail", "Send", "mail"));
  EXPECT_THAT(listener.when.at("via"), ElementsAre("\"web\"", "1"));
  EXPECT_EQ(listener.delay, 100ms);
}

using StoredKeys = WithRedis;

TEST_F(StoredKeys, Version1) {
  const auto write = [&](const std::string& command, const std::string& key, Words arguments) {
    arguments.insert(arguments.begin(), {command, "{jobdock}:" + key});
    redis.command(arguments);
  };
  write("SET", "format", {"1"});
  write("RPUSH", "waiting:mail", {std::string(record_1)});
  write("ZADD", "delayed:mail", {"1", cat("\0\0\0\0\0\1"sv, record_1)});
  write("HSET", "queue:mail", {"done", "5", "tickets", "1"});
  write("HSET", "status:4:Paid:7", {"Mail", "d\2\0\0\0\0\0\0\0\4mail{}"s});
  write("SET", "seen:4:Paid:7", {""});
  write("SET", "handed:failed:key", {""});

  EXPECT_EQ(queue_figures(redis, {"mail"}).at(0).done, 5);
  const ListenerStatus status = read_status(redis, "Paid", "7").at(0);
  EXPECT_EQ(status.state, ListenerStatus::State::done);
  EXPECT_EQ(status.attempts, 2);
  EXPECT_EQ(status.detail, "{}");

  Submission batch;
  batch.add({.event = "Paid", .event_id = "7", .dedupe = 1h});
  batch.add({.marker = "failed:key"});
  const Submission::Result result = std::move(batch).submit(redis, {});
  EXPECT_THAT(result.duplicates, ElementsAre(0));
  EXPECT_THAT(result.already_queued, ElementsAre(1));

  renew_lease(redis, {"host", 1h, "{}", true});
  QueueSession session(redis, "host", "mail");
  session.open();
  EXPECT_THAT(data_of(session.exchange({}, {.count = 5}).records), ElementsAre("[1.10]", "[1.10]"));
  // The scripts, too, read the record's header.
  EXPECT_EQ(read_status(redis, "Paid", "1042").at(0).detail, "oops");
}

using StoredTables = WithSql;
ON_BOTH_ENGINES(StoredTables);

TEST_P(StoredTables, Version1) {
  const std::string dump = cat("version_1.", test::name_of(GetParam()), ".sql");
  run_statements(*sql, test::read_file(test::source_folder() / "tests/unit/golden" / dump));

  expect_failure_1(failed_jobs.find(7).value().failure);
  failed_jobs.record(std::vector{failure_of("key"), failure_of("new")});
  EXPECT_EQ(failed_jobs.count({}), 2);

  Strings read;
  const auto note = [&](std::span<const OutboxRow> some) {
    read = {some[0].marker, some[0].event, some[0].event_id, some[0].trace_id, some[0].data};
  };
  Outbox(sql_address()).take(note, {});
  EXPECT_THAT(read, ElementsAre("outbox:9:random", "Paid", "1042", "", "[1.10]"));
}

}  // namespace
}  // namespace jobdock::runner
