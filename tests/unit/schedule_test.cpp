// Cron's arithmetic, and the step that sends a tick.
#include <gmock/gmock.h>

#include <thread>

#include "config/cron.hpp"
#include "config/routes_codec.hpp"
#include "intake/sources/schedules.hpp"
#include "store/published_routes.hpp"
#include "store/scripts.hpp"
#include "support/assertions.hpp"
#include "unit/property.hpp"
#include "unit/servers.hpp"
#include "unit/thrown.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t minute = 60'000;
constexpr int64_t hour = 60 * minute;
constexpr int64_t day = 24 * hour;

// Times are written as "2026-03-29T01:00", in UTC.
int64_t at(const std::string& time) {
  return parse_time(time + ":00Z");
}

Strings ticks(const std::string& cron, const std::string& after, size_t count,
              const std::string& zone = "UTC") {
  Strings found;
  for (int64_t tick = at(after); found.size() < count;) {
    tick = Cron(cron).next(tick, Zone(zone));
    found.push_back(format_time(tick).substr(0, 16));
  }
  return found;
}

TEST(Cron, ReadsListsRangesStepsNamesAndShorthands) {
  const std::string friday = "2026-01-02T12:00";
  EXPECT_THAT(ticks("* * * * *", friday, 2), ElementsAre("2026-01-02T12:01", "2026-01-02T12:02"));
  EXPECT_THAT(ticks(" 5,50-59/9\t12  * * * ", friday, 4),
              ElementsAre("2026-01-02T12:05", "2026-01-02T12:50", "2026-01-02T12:59", "2026-01-03T12:05"));
  EXPECT_THAT(ticks("0 9/12 * * *", friday, 2), ElementsAre("2026-01-02T21:00", "2026-01-03T09:00"));
  EXPECT_THAT(ticks("00 09 * * mon-Fri", friday, 1), ElementsAre("2026-01-05T09:00"));
  EXPECT_THAT(ticks("0 0 * * SAT-SUN", friday, 3),
              ElementsAre("2026-01-03T00:00", "2026-01-04T00:00", "2026-01-10T00:00"));
  EXPECT_EQ(ticks("0 0 * * 7", friday, 3), ticks("@weekly", friday, 3));
  EXPECT_THAT(ticks("0 0 31 * *", friday, 2), ElementsAre("2026-01-31T00:00", "2026-03-31T00:00"));
  EXPECT_THAT(ticks("0 0 29 FEB *", friday, 2), ElementsAre("2028-02-29T00:00", "2032-02-29T00:00"));
  EXPECT_THAT(ticks("30 2 * * *", friday, 1, "Asia/Shanghai"), ElementsAre("2026-01-02T18:30"));
  EXPECT_THAT(ticks("@hourly", friday, 1, "Asia/Kathmandu"), ElementsAre("2026-01-02T12:15"));
}

TEST(Cron, LCountsFromTheEndOfTheMonth) {
  const std::string start = "2028-01-20T00:00";
  EXPECT_THAT(ticks("0 0 15,l * *", start, 3),
              ElementsAre("2028-01-31T00:00", "2028-02-15T00:00", "2028-02-29T00:00"));
  EXPECT_THAT(ticks("0 0 L 2 *", "2099-12-01T00:00", 1), ElementsAre("2100-02-28T00:00"));
  EXPECT_THAT(ticks("0 0 * * 5L", start, 3),
              ElementsAre("2028-01-28T00:00", "2028-02-25T00:00", "2028-03-31T00:00"));
  EXPECT_EQ(ticks("0 0 * * 7L", start, 3), ticks("0 0 * * sunL", start, 3));
}

TEST(Zone, TakesOnlyNamesOfTheDatabase) {
  const auto refusal_of = [](const std::string& name) {
    return thrown<BadInput>([&] { static_cast<void>(Zone(name)); });
  };
  EXPECT_TRUE(test::mentions(refusal_of("Shanghai"), {R"(did you mean "Asia/Shanghai")"}));
  for (const char* name :
       {"", "Asia", "/usr/share/zoneinfo/Japan", "../zoneinfo/Japan", "zone.tab", "leapseconds"}) {
    EXPECT_TRUE(test::mentions(refusal_of(name), {"unknown time zone"})) << name;
  }
}

TEST(Cron, EitherDayIsEnoughUnlessOneStartsWithAStar) {
  EXPECT_THAT(ticks("0 0 13 * FRI", "2026-01-03T00:00", 3),
              ElementsAre("2026-01-09T00:00", "2026-01-13T00:00", "2026-01-16T00:00"));
  EXPECT_THAT(ticks("0 0 */2 * FRI", "2026-01-03T00:00", 2),
              ElementsAre("2026-01-09T00:00", "2026-01-23T00:00"));
}

TEST(Cron, NamesEachMistake) {
  const std::vector<std::pair<std::string, test::Words>> cases{{"", {"0 fields"}},
                                                               {"0 30 2 * * *", {"6 fields", "five"}},
                                                               {"60 * * * *", {"minute", "60", "0 to 59"}},
                                                               {"* 24 * * *", {"hour", "24"}},
                                                               {"* * 0 * *", {"day of the month", "1 to 31"}},
                                                               {"* * * JUNE *", {"JUNE", "JAN to DEC"}},
                                                               {"* * * * 8", {"day of the week"}},
                                                               {"* 22-6 * * *", {"22-6", "backwards"}},
                                                               {"*/0 * * * *", {"step"}},
                                                               {"*/90 * * * *", {"step", "60"}},
                                                               {"0 0 L-2 * *", {"L for the last"}},
                                                               {"0 0 * * L", {"day of the week"}},
                                                               {"L * * * *", {"minute"}},
                                                               {"0 0 */31 * 5L", {"never"}},
                                                               {"1, * * * *", {"minute"}},
                                                               {"*-5 * * * *", {"minute"}},
                                                               {"0 0 ? * *", {"?"}},
                                                               {"0 0 30 2 *", {"never"}},
                                                               {"@dialy", {"@daily"}}};
  for (const auto& [text, words] : cases) {
    try {
      static_cast<void>(Cron(text));
      ADD_FAILURE() << "accepted: " << text;
    } catch (const BadInput& error) {
      EXPECT_TRUE(test::mentions(error.what(), words)) << text;
    }
  }
}

// Berlin's clocks change at 01:00 UTC: from 02:00 to 03:00 on 29 March, and back on 25 October.
TEST(Cron, ASkippedTimeTicksAtTheChangeAndARepeatedOneOnlyTheFirstTime) {
  const std::string berlin = "Europe/Berlin";
  EXPECT_THAT(ticks("30 2 * * *", "2026-03-28T00:00", 3, berlin),
              ElementsAre("2026-03-28T01:30", "2026-03-29T01:00", "2026-03-30T00:30"));
  EXPECT_THAT(ticks("30 2 * * *", "2026-10-24T00:00", 3, berlin),
              ElementsAre("2026-10-24T00:30", "2026-10-25T00:30", "2026-10-26T01:30"));
  EXPECT_THAT(ticks("0,30 2,3 * * *", "2026-03-29T00:00", 2, berlin),
              ElementsAre("2026-03-29T01:00", "2026-03-29T01:30"));
  EXPECT_THAT(ticks("30 2 * * *", "2026-10-25T01:10", 1, berlin), ElementsAre("2026-10-26T01:30"));
  EXPECT_THAT(ticks("@daily", "2026-09-05T12:00", 2, "America/Santiago"),
              ElementsAre("2026-09-06T04:00", "2026-09-07T03:00"));
}

TEST(Cron, AnEntryWithAStarKeepsItsPaceWhenClocksChange) {
  EXPECT_THAT(ticks("30 * * * *", "2026-10-25T00:00", 3, "Europe/Berlin"),
              ElementsAre("2026-10-25T00:30", "2026-10-25T01:30", "2026-10-25T02:30"));
  EXPECT_THAT(ticks("30 * * * *", "2026-03-29T00:00", 2, "Europe/Berlin"),
              ElementsAre("2026-03-29T00:30", "2026-03-29T01:30"));
}

// The model watches a wall clock for two days around a change, minute by minute.
RC_GTEST_PROP(CronProperty, AgreesWithWatchingTheClock, ()) {
  const Zone zone(any_of({"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/St_Johns"}));
  const int64_t change = zone.period_at(at("2026-01-01T00:00") + any_number(0, 20'000) * day).end_ms;
  const int64_t start = change - day + any_number(0, 26 * 60) * minute;
  const int64_t wanted_minute = any_number(0, 3) * 15;
  const int64_t wanted_hour = any_number(23, 27) % 24;
  const bool fixed = any_number(0, 2) != 0;
  const Cron cron(cat(wanted_minute, " ", fixed ? cat(wanted_hour) : "*", " * * *"));
  const auto matches = [&](int64_t local) {
    return local % hour == wanted_minute * minute && (!fixed || local % day / hour == wanted_hour);
  };

  int64_t last = start;
  int64_t reached = zone.to_local_ms(change - day);
  for (int64_t now = change - day + minute; now <= change + day; now += minute) {
    const int64_t local = zone.to_local_ms(now);
    bool is_tick = !fixed && matches(local);
    while (fixed && reached < local) is_tick |= matches(reached += minute);
    if (!is_tick || now <= start) continue;
    RC_ASSERT(cron.next(last, zone) == now);
    RC_ASSERT(cron.last(start, now, zone).value_or(0) == now);
    RC_ASSERT(cron.last(start, now - 1, zone).value_or(start) == last);
    last = now;
  }
  RC_ASSERT(cron.next(last, zone) > change + day);
}

TEST(StoredRoutes, KeepTheirSchedulesSamplesAndShadows) {
  const std::string text =
      R"({"format":1,"queues":["q"],"events":[{"name":"E","track_ms":0,"dedupe_ms":0,"listeners":[)"
      R"({"name":"L","job":"J","queue":"q","when":{},"delay_ms":0,)"
      R"("sample":{"share":1000,"by":"user","rest":true},"shadow":true}]}],)"
      R"("schedules":{"S":{"cron":"@daily","zone":"UTC","event":"E","data":"[1]","max_late_ms":5000}}})";

  EXPECT_EQ(encode_routes(decode_routes(text).value_or(Routes())), text);
  EXPECT_EQ(encode_body(Record{.shadow = true}).front(), 4);
}

// The schedule "Hourly", on a clock that the test sets.
class Ticks : public WithRedis {
 protected:
  Ticks() {
    routes.queues = {"q"};
    routes.events["Tick"] = {.dedupe = 0ms, .listeners = {{.name = "L", .job = "J", .queue = "q"}}};
    routes.schedules["Hourly"] = {"0 * * * *", "UTC", "Tick", R"({"n":1})"};
    publish_routes(redis, routes);
  }

  // As one more host would.
  void look(int64_t now_ms, const Schedule& schedule) {
    Producer producer(redis);
    send_due_tick("Hourly", schedule, now_ms, producer, log);
  }
  void look(int64_t now_ms) { look(now_ms, routes.schedules.at("Hourly")); }

  Strings sent() {
    Strings ids;
    for (const std::string& record : list("waiting:q")) ids.emplace_back(decode_record(record).event_id);
    return ids;
  }
  std::string mark() { return read_bookmark(redis, bookmark_of_schedule("Hourly")); }
  static std::string id_of(int64_t tick_ms) { return "Hourly@" + format_time(tick_ms); }

  const Log log{{.level = Severity::error}};
  Routes routes;
  // A whole hour, well after the schedule was published.
  const int64_t tick = (read_clock_ms(redis) / hour + 3) * hour;
};

TEST_F(Ticks, ThreeHostsOfWhichOneIsSlowSendEachTickOnce) {
  Strings expected;
  for (int64_t now = tick; now < tick + 20 * hour; now += hour) {
    const std::jthread first([&, now] { look(now); });
    const std::jthread second([&, now] { look(now + 1); });
    const std::jthread slow([&, now] { look(std::max(tick, now - hour)); });
    expected.push_back(id_of(now));
  }

  EXPECT_EQ(sent(), expected);
  EXPECT_EQ(waiting_data("q").at(0), R"({"n":1})");
}

TEST_F(Ticks, OfThoseMissedOnlyTheLastIsSentAndNoneEarly) {
  look(tick + 3650 * day - 1);

  EXPECT_THAT(sent(), ElementsAre(id_of(tick + 3650 * day - hour)));
}

TEST_F(Ticks, GoOnOnceAClockThatWasFarAheadIsCorrected) {
  look(tick + 30 * day);

  look(tick - 1);
  look(tick);

  EXPECT_THAT(sent(), ElementsAre(id_of(tick + 30 * day), id_of(tick)));
}

TEST_F(Ticks, OneThatIsLaterThanMaxLateIsDropped) {
  routes.schedules["Hourly"].max_late = 10min;

  look(tick + 10 * minute + 1);
  look(tick + minute);
  EXPECT_THAT(sent(), IsEmpty());
  look(tick + hour + 10 * minute);

  EXPECT_THAT(sent(), ElementsAre(id_of(tick + hour)));
}

TEST_F(Ticks, PublishingKeepsAMarkUnlessItsTimesChangeOrItsScheduleGoes) {
  redis.command({"HSET", redis.key("bookmarks"), "schedule Hourly", "5 4 UTC 0 * * * *", "other", "kept"});
  routes.schedules["Hourly"].data = "2";
  publish_routes(redis, routes);
  EXPECT_EQ(mark(), "5 4 UTC 0 * * * *");

  const int64_t before = read_clock_ms(redis);
  routes.schedules["Hourly"].zone = "Asia/Shanghai";
  publish_routes(redis, routes);
  const SchedulePosition restarted = SchedulePosition::decode(mark()).value_or(SchedulePosition());
  EXPECT_GE(restarted.until_ms, before);
  EXPECT_EQ(restarted.sent_ms, 4);

  routes.schedules.clear();
  publish_routes(redis, routes);
  EXPECT_EQ(mark(), "");
  EXPECT_EQ(read_bookmark(redis, "other"), "kept");
}

TEST_F(Ticks, AHostThatReadTheScheduleBeforeAReloadSendsNothingByIt) {
  const Schedule old = routes.schedules["Hourly"];
  routes.schedules["Hourly"].cron = "30 * * * *";
  publish_routes(redis, routes);
  const std::string before = mark();

  look(tick, old);

  EXPECT_THAT(sent(), IsEmpty());
  EXPECT_EQ(mark(), before);
}

TEST_F(Ticks, AMarkThatIsLostStartsAnew) {
  redis.command({"DEL", redis.key("bookmarks")});

  look(tick + 1);
  look(tick + hour);

  EXPECT_THAT(sent(), ElementsAre(id_of(tick + hour)));
}

}  // namespace
}  // namespace jobdock::runner
