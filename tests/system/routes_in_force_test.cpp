// Which revision of the routes is in force, when hosts have different ones.
#include <csignal>

#include "system/several_hosts.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

// The host "old" has the routes "1", and "new" has "2", with a schedule.
class RoutesInForce : public SeveralHosts {
 protected:
  void start_both(const std::string& lease) {
    configure({{"lease", lease}});
    mark_routes("1");
    start("old");
    start("new");
    mark_routes("2");
    configure_events(R"({"schedules": {"Yearly": {"cron": "0 0 1 1 *", "event": "Ping"}}})"_json);
    ship({"new"});
    wait_until("the reload has reached its host",
               [&] { return cli({"reload"}).code == 0 && mark_in_force() == "2"; });
  }

  void wait_for_mark(const std::string& mark) {
    wait_until_equal(
        "the routes in force", [&] { return mark_in_force(); }, mark);
  }

  json schedule_position() { return redis().call({"HGET", "{jobdock}:bookmarks", "schedule Yearly"}); }
};

TEST_F(RoutesInForce, StayWhenAHostStartsWithOlderOnes) {
  start_both("1m");

  host("old").stop();
  remove_all(folder() / "var-old");
  start("old");

  EXPECT_EQ(mark_in_force(), "2");
  EXPECT_EQ(differing(), Words{"old"});
  EXPECT_TRUE(exits(cli({"host", "list"}), 0, {tag("old") + " differs", "bindings"}));
}

TEST_F(RoutesInForce, StayThroughARestartOfTheirOnlyHost) {
  start_both("1m");

  host("new").stop();
  wait_for_heartbeat("old");

  EXPECT_EQ(mark_in_force(), "2");
}

TEST_F(RoutesInForce, GiveWayWithoutAHostAndComeBackWithTheirSchedulesWhereTheyWere) {
  start_both("500ms");
  const json position = schedule_position();
  ASSERT_TRUE(position.is_string());

  host("new").kill();
  wait_for_mark("1");
  start("new");

  wait_for_mark("2");
  EXPECT_EQ(schedule_position(), position);
}

TEST_F(RoutesInForce, ThatNobodyKnewGoToTheTopUntilTheirHostHasGone) {
  start_both("500ms");
  const json position = schedule_position();
  mark_routes("0");
  configure_events({{"schedules", nullptr}});

  start("stray");
  wait_for_mark("0");
  EXPECT_TRUE(has_fields(cli_json({"deploy", "list"}).at(0), {{"action", "start"}}));
  host("stray").stop();

  wait_for_mark("2");
  EXPECT_EQ(schedule_position(), position);
}

TEST_F(RoutesInForce, AreTheSameAfterRedisHasLostAllAndTheHostsStartInTheOtherOrder) {
  start_both("1m");
  for (const char* name : {"old", "new"}) host(name).stop();
  redis().call({"FLUSHALL"});

  start("new");
  start("old");

  EXPECT_EQ(mark_in_force(), "2");
}

TEST_F(RoutesInForce, ComeBackAtOnceToARedisThatWasRestored) {
  configure({{"lease", "1m"}});
  mark_routes("1");
  start("old");
  start("new");
  redis().call({"SAVE"});
  mark_routes("2");
  ship({"new"});
  cli_json({"reload"});

  redis().stop();
  redis().start();

  wait_for_mark("2");
}

TEST_F(RoutesInForce, DoNotDependOnWhichHostFinishesAReloadFirst) {
  configure({{"lease", "1m"}});
  mark_routes("0");
  start("a");
  start("b");

  Words winners;
  for (const auto& [first, last] : {std::pair{"a", "b"}, {"b", "a"}}) {
    for (const char* name : {"a", "b"}) {
      mark_routes(name);
      ship({name});
    }
    host(last).process().freeze();
    const ChildProcess reload(command({"reload"}));
    wait_for_mark(first);
    host(last).process().signal(SIGCONT);
    EXPECT_TRUE(exits(reload.wait(), 0, {"warning", "differs"}));
    winners.push_back(mark_in_force());
    EXPECT_TRUE(
        exits(cli({"reload", "--require-all"}), 1, {tag(winners.back() == "a" ? "b" : "a") + " differs"}));
    EXPECT_EQ(mark_in_force(), winners.back());

    mark_routes("0");
    ship({"a", "b"});
    EXPECT_TRUE(exits(cli({"reload", "--require-all"}), 0));
  }

  EXPECT_EQ(winners[0], winners[1]);
}

}  // namespace
}  // namespace jobdock::test
