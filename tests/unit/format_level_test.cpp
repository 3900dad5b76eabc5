// How the Redis format grows. tests/upgrade tries the same with the first release's own programs.
#include "store/format_level.hpp"

#include <gmock/gmock.h>

#include "pool/dispatch/job_policy.hpp"
#include "store/enqueue.hpp"
#include "store/leases.hpp"
#include "store/published_routes.hpp"
#include "store/queues.hpp"
#include "support/assertions.hpp"
#include "unit/property.hpp"
#include "unit/queue_session.hpp"
#include "unit/servers.hpp"
#include "unit/thrown.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;
using test::mentions;
using testing::ElementsAre;
using testing::IsEmpty;

RC_GTEST_PROP(RecordFieldsProperty, ComeBackAsTheyWentBesideAnyData, ()) {
  const std::string key = any_bytes();
  const std::string group = any_bytes();
  const std::string data = any_bytes();
  std::string fields;
  add_field(fields, FieldTag::key, key);
  add_field(fields, static_cast<FieldTag>(any_number(5, 255)), any_bytes());
  add_field(fields, FieldTag::group, group);

  const std::string bytes = encode_record({.job = "J", .fields = fields, .data = data});
  const Record record = decode_record(bytes);

  RC_ASSERT(record.data == data);
  RC_ASSERT(find_field(record.fields, FieldTag::key) == key);
  RC_ASSERT(find_field(record.fields, FieldTag::group) == group);
  RC_ASSERT(!find_field(record.fields, FieldTag::flow));
}

class FormatLevel : public WithRedis {
 protected:
  FormatLevel() {
    add_field(fields, FieldTag::group, "order 7");
    add_field(fields, static_cast<FieldTag>(200), "of a later release");
  }

  void enqueue(std::string_view with_fields) {
    Submission jobs;
    jobs.add({.jobs = {{"q", 0ms, {.job = "J", .fields = with_fields, .data = "7"}}}});
    std::move(jobs).submit(redis, {});
  }

  void start_old_host() { renew_lease(redis, {"old", 1h, R"({"name": "web1", "pid": 41})", true}); }
  void start_new_host() { renew_lease(redis, {"new", 1h, cat(R"({"level": )", format_level, "}"), true}); }

  std::string fields;
};

TEST_F(FormatLevel, StaysAtOneForAsLongAsNothingNeedsMore) {
  start_new_host();
  enqueue("");
  EXPECT_THAT(keys("level"), IsEmpty());
  EXPECT_EQ(redis.command({"ZCARD", redis.key("leases")}).integer, 1);
}

TEST_F(FormatLevel, NothingNewIsWrittenWhileAnOldHostLives) {
  start_new_host();
  start_old_host();
  EXPECT_TRUE(mentions(thrown<BadInput>([&] { enqueue(fields); }), {"web1 (pid 41)", "upgrade"}));
  EXPECT_THAT(keys("level"), IsEmpty());
  EXPECT_THAT(waiting_data("q"), IsEmpty());

  end_lease(redis, "old");
  enqueue(fields);
  EXPECT_THAT(waiting_data("q"), ElementsAre("7"));
  EXPECT_EQ(redis.command({"GET", redis.key("format")}).text, "1") << "the first release's clients need it";
}

TEST_F(FormatLevel, AnOldHostThatIsFrozenLosesItsLeaseButNotItsJobs) {
  start_new_host();
  start_old_host();
  enqueue("");
  QueueSession old(redis, "old", "q");
  old.open();
  old.exchange({}, {.count = 1});
  redis.command({"ZADD", redis.key("leases"), "1", "old"});

  raise_format_level(redis);

  EXPECT_THROW(old.exchange({}, {.count = 1}), LeaseLost);
  EXPECT_EQ(queue_figures(redis, {"q"}).at(0).running, 1);
  EXPECT_EQ(reap_expired_lease(redis, "new").value().jobs, 1);
  EXPECT_THAT(live_hosts(redis), ElementsAre(testing::Field(&LiveHost::lease, "new")));
}

TEST_F(FormatLevel, SchedulesKeepTheirPlace) {
  const Routes routes{.schedules{{"Nightly", {"0 0 * * *", "UTC", "Tick"}}}};
  publish_routes(redis, routes);
  const std::string place = read_bookmark(redis, bookmark_of_schedule("Nightly"));
  ASSERT_NE(place, "");

  raise_format_level(redis);
  publish_routes(redis, routes);

  EXPECT_EQ(read_bookmark(redis, bookmark_of_schedule("Nightly")), place);
}

TEST_F(FormatLevel, FieldsOutliveARetryAndARecovery) {
  start_new_host();
  enqueue(fields);
  QueueSession host(redis, "new", "q");
  host.open();
  const auto first = host.exchange({}, {.count = 1});
  Ack retry =
      ack_for_attempt(decode_record(first.records.at(0)), {Outcome::Kind::retry, "down", 0ms}, {{}, "q"});
  retry.token = first.first_token;
  AckList acks;
  acks.add(retry);
  host.exchange(acks, {});
  test::wait_until("it is claimed again", [&] { return !host.exchange({}, {.count = 1}).records.empty(); });
  redis.command({"ZADD", redis.key("leases:2"), "1", "new"});
  reap_expired_lease(redis, "other");

  const std::string stored = list("waiting:q").at(0);
  const Record record = decode_record(stored);
  EXPECT_THAT((std::array{record.attempts, record.recoveries}), ElementsAre(1, 1));
  EXPECT_EQ(record.fields, fields);
}

TEST_F(FormatLevel, ThisReleaseInTurnStandsDownForALaterOne) {
  raise_format_level(redis);
  redis.command({"SET", redis.key("level"), cat(format_level + 1)});
  EXPECT_TRUE(mentions(thrown<UnsupportedRedis>([&] { start_new_host(); }), {"later release", "upgrade"}));
  EXPECT_THROW(publish_routes(redis, {}), UnsupportedRedis);
  EXPECT_THAT(keys("routes"), IsEmpty());
}

}  // namespace
}  // namespace jobdock::runner
