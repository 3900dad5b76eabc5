// Canaries, promotions and rollbacks on hosts that are not in step.
#include <csignal>

#include "system/several_hosts.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class PluginVersions : public SeveralHosts {
 protected:
  PluginVersions() { configure({{"lease", "1m"}}); }

  void deploy(const std::string& version, const Words& names, const Arguments& options = {}) const {
    ship(version, names);
    Arguments reload{"reload"};
    reload.insert(reload.end(), options.begin(), options.end());
    cli_json(reload);
  }

  // Runs `count` jobs to their end, and returns how many ran on that version.
  ptrdiff_t runs_on(const std::string& version, size_t count) {
    const size_t before = probe().runs().size();
    enqueue_all("Probe", Words(count, "{}"));
    const std::vector<json> runs = probe().wait_for_runs(before + count);
    return std::count_if(runs.begin() + static_cast<ptrdiff_t>(before), runs.end(),
                         [&](const json& run) { return run.at("version") == version; });
  }
};

TEST_F(PluginVersions, ARollbackLeavesAloneTheHostThatMissedTheFileEvenWhenItIsRepeated) {
  start("a");
  start("b");
  deploy("2.6", {"a", "b"});
  deploy("2.7", {"a"});
  EXPECT_EQ(differing(), Words{"b"});

  EXPECT_TRUE(exits(cli({"plugin", "rollback", "probe", "--require-all"}), 0, {"left alone"}));
  EXPECT_TRUE(exits(cli({"plugin", "rollback", "probe"}), 1, {"rollback of 2.7", "--version"}));

  EXPECT_EQ(versions(), (json{{"a", "2.6"}, {"b", "2.6"}}));
  EXPECT_EQ(banned(), Words{"2.7"});
}

TEST_F(PluginVersions, TheCommandOfAnOlderReleaseMeansTheNewestChangeToo) {
  start("a");
  start("b");
  deploy("2.6", {"a", "b"});
  deploy("2.7", {"a"});

  for (const json& lease : redis().call({"ZRANGE", "{jobdock}:leases", "0", "-1"})) {
    redis().call({"RPUSH", "{jobdock}:commands:" + lease.get<std::string>(),
                  R"({"id": "r", "command": "rollback", "plugin": "probe"})"});
  }

  wait_until("both have answered", [&] { return redis().call({"LLEN", "{jobdock}:answers:r"}) == 2; });
  EXPECT_EQ(versions(), (json{{"a", "2.6"}, {"b", "2.6"}}));
  EXPECT_EQ(banned(), Words{"2.7"});
}

TEST_F(PluginVersions, ACommandThatNamesAStaleBuildIsRefusedAndNamesTheHost) {
  start("a");
  deploy("3.1", {"a"}, {"--canary", "10"});
  deploy("3.2", {"a"}, {"--canary", "10"});

  for (const std::string verb : {"promote", "rollback"}) {
    EXPECT_TRUE(exits(cli({"plugin", verb, "probe", "--version", sha256_of("3.1")}), 1,
                      {"has changed", "3.2", tag("a")}));
    EXPECT_TRUE(
        is_problem(host("a").post("/v1/plugins/probe/" + verb, json{{"version", sha256_of("3.1")}}.dump()),
                   409, {"has changed"}));
    for (const char* bad : {"3.2", "abcdef1"})
      EXPECT_TRUE(exits(cli({"plugin", verb, "probe", "--version", bad}), 2, {"SHA-256"}));
  }

  EXPECT_EQ(versions(), (json{{"a", "1.0.0, canary 3.2"}}));
  EXPECT_TRUE(exits(cli({"plugin", "promote", "probe", "--version", sha256_of("3.2").substr(0, 8)}), 0));
}

TEST_F(PluginVersions, ACanaryThatAHostMerelyKeepsIsNotTheNewestChange) {
  start("a");
  start("b");
  deploy("2.0", {"a"}, {"--canary", "10"});
  deploy("3.0", {"b"}, {"--canary", "10"});

  cli_json({"reload", "--canary", "20"});

  EXPECT_EQ(differing(), Words{"a"});
}

TEST_F(PluginVersions, TwoBuildsOfOneVersionAreToldApart) {
  start("a");
  start("b");

  write_file(etc() / "plugins/probe.so", read_file(etc() / "plugins/probe.so") + "\n");
  ship({"a"});

  EXPECT_TRUE(exits(cli({"reload", "--require-all"}), 1,
                    {tag("b") + " differs", "is at 1.0.0", "should be at 1.0.0"}));
}

TEST_F(PluginVersions, AHostDiffersByAPluginThatItLacksOrStillHasUnlessItKeepsToOtherQueues) {
  configure_events(R"({"queues": {"side": {}}})"_json);
  start("a");
  start("b");
  start("side", {"--queues", "side"});

  install_plugin("spare");
  ship({"a"});
  cli_json({"reload"});
  EXPECT_EQ(differing(), Words{"b"});

  ship({"b"});
  cli_json({"reload"});
  remove(etc() / "plugins/spare.so");
  ship({"b"});
  EXPECT_TRUE(exits(cli({"reload"}), 0, {"was removed"}));
  EXPECT_EQ(differing(), Words{"a"});
}

TEST_F(PluginVersions, ABanOutlastsRestartsAndALossOfRedisUntilItIsLifted) {
  start("a");
  deploy("2.0", {"a"});
  cli_json({"plugin", "rollback", "probe", "--reason", "texts arrive twice"});
  host("a").stop();
  redis().call({"FLUSHALL"});

  start("a");
  EXPECT_TRUE(exits(cli({"plugin", "bans"}), 0, {"probe", "2.0", "texts arrive twice"}));
  EXPECT_TRUE(exits(cli({"reload"}), 0,
                    {"texts arrive twice", "plugin allow probe " + sha256_of("2.0").substr(0, 8)}));
  redis().call({"SAVE"});

  EXPECT_TRUE(exits(cli({"plugin", "allow", "other", sha256_of("2.0")}), 1, {"no banned build"}));
  EXPECT_TRUE(exits(cli({"plugin", "allow", "probe", sha256_of("2.0")}), 0, {"2.0"}));
  EXPECT_EQ(versions(), (json{{"a", "1.0.0"}}));
  cli_json({"reload"});
  redis().stop();
  redis().start();

  wait_until("the ban is lifted again", [&] { return banned().empty(); });
  wait_for_versions({{"a", "2.0"}});
}

TEST_F(PluginVersions, AHostThatWasDownJoinsACanaryAndFollowsItsPromotion) {
  start("a");
  start("b").stop();
  deploy("2.0", {"a", "b"}, {"--canary", "10"});

  start("b");
  EXPECT_EQ(versions(), (json{{"a", "1.0.0, canary 2.0"}, {"b", "1.0.0, canary 2.0"}}));
  EXPECT_EQ(differing(), Words{});
  host("b").stop();
  cli_json({"plugin", "promote", "probe"});
  start("b");

  wait_for_versions({{"a", "2.0"}, {"b", "2.0"}});
  const json last = cli_json({"deploy", "list"}).at(0);
  EXPECT_EQ(last.at("action"), "promote");
  EXPECT_EQ(last.at("hosts").size(), 2);
}

TEST_F(PluginVersions, ACanarysShareHoldsWhenAHostWithANewDataFolderStarts) {
  start("a");
  deploy("2.0", {"a"}, {"--canary", "10"});

  start("fresh");

  EXPECT_EQ(runs_on("2.0", 500), 50);
  EXPECT_EQ(versions(), (json{{"a", "1.0.0, canary 2.0"}, {"fresh", "standby 2.0"}}));
  EXPECT_TRUE(exits(cli({"reload"}), 0, {"stands by"}));
  EXPECT_TRUE(exits(cli({"plugin", "promote", "probe", "--require-all"}), 0));
  host("a").stop();
  EXPECT_EQ(runs_on("2.0", 10), 10);
}

TEST_F(PluginVersions, AHostThatStandsByTakesOverOnceNoOtherIsLeft) {
  start("a");
  deploy("2.0", {"a"}, {"--canary", "10"});
  configure({{"lease", "500ms"}});
  start("fresh");

  host("a").stop();

  EXPECT_EQ(runs_on("2.0", 10), 10);
  EXPECT_TRUE(
      exits(cli({"deploy", "list", "--limit", "1"}), 0, {"promote", "no host has the version before it"}));
}

TEST_F(PluginVersions, ABuildThatAHostStartedWithIsRolledBackAndThatHostLeavesItsJobsToOthers) {
  start("a");
  deploy("2.0", {"a"});
  install_plugin("probe", "3.0");
  start("fresh");

  EXPECT_TRUE(exits(cli({"plugin", "rollback", "probe"}), 0, {"no earlier version"}));

  EXPECT_EQ(runs_on("2.0", 100), 100);
  EXPECT_EQ(banned(), Words{"3.0"});
  deploy("4.0", {"a", "fresh"}, {"--require-all"});
}

TEST_F(PluginVersions, AHostWithAQueueOfItsOwnPromotesNoCanaryForTheOthers) {
  configure_events(
      R"({"queues": {"side": {}}, "events": {"Side": {"listeners": {"L": {"job": "Probe", "queue": "side"}}}}})"_json);
  start("a", {"--queues", "work"});
  deploy("2.0", {"a"}, {"--canary", "10"});
  configure({{"lease", "500ms"}});

  start("side", {"--queues", "side"});

  wait_for_versions({{"a", "1.0.0, canary 2.0"}, {"side", "2.0"}});
  EXPECT_EQ(runs_on("2.0", 100), 10);
  EXPECT_NE(cli_json({"deploy", "list"}).at(0).at("action"), "promote");
}

TEST_F(PluginVersions, ARollbackSparesTheGoodBuildWhileTheBadOnesHostIsDown) {
  start("a");
  start("b");
  deploy("2.6", {"a", "b"});
  deploy("2.7", {"a"});
  host("a").stop();

  EXPECT_TRUE(exits(cli({"plugin", "rollback", "probe"}), 1, {"2.7", "no live host has", "--version"}));

  EXPECT_EQ(banned(), Words{});
}

TEST_F(PluginVersions, AHostThatCatchesUpPutsNoEstablishedBuildOnTrial) {
  start("a");
  start("b");
  deploy("2.6", {"a"});

  deploy("2.6", {"b"}, {"--canary", "10", "--require-all"});

  EXPECT_EQ(versions(), (json{{"a", "2.6"}, {"b", "2.6"}}));
}

TEST_F(PluginVersions, AHostGoesOnStandingByWithACanaryThatWasEndedOrAllowed) {
  start("a");
  deploy("2.0", {"a"}, {"--canary", "10"});
  start("fresh");

  deploy("1.0.0", {"a"});
  wait_for_heartbeat("fresh");
  EXPECT_EQ(runs_on("2.0", 100), 0);

  deploy("2.0", {"a"}, {"--canary", "10"});
  cli_json({"plugin", "rollback", "probe"});
  cli_json({"plugin", "allow", "probe", sha256_of("2.0")});
  wait_for_heartbeat("fresh");
  EXPECT_EQ(runs_on("2.0", 100), 0);

  EXPECT_TRUE(exits(cli({"reload", "--require-all"}), 0));
  EXPECT_EQ(versions(), (json{{"a", "2.0"}, {"fresh", "2.0"}}));
}

TEST_F(PluginVersions, AnAllowedBuildThatAStartLoadsIsTheNewestChange) {
  start("a");
  start("b");
  deploy("2.6", {"a", "b"});
  deploy("2.7", {"a"});
  cli_json({"plugin", "rollback", "probe"});
  cli_json({"plugin", "allow", "probe", sha256_of("2.7")});
  host("a").stop();
  start("a");

  cli_json({"plugin", "rollback", "probe"});

  EXPECT_EQ(banned(), Words{"2.7"});
}

TEST_F(PluginVersions, ARemovalOutlastsARestoreOfRedis) {
  install_plugin("spare");
  start("a");
  start("b");
  remove(etc() / "plugins/spare.so");
  ship({"a"});
  cli_json({"reload"});
  wait_for_heartbeat("a");

  redis().call({"HDEL", "{jobdock}:decisions", "removed spare"});

  wait_for_heartbeat("a");
  EXPECT_EQ(differing(), Words{"b"});
}

TEST_F(PluginVersions, TheDecisionsThatALiveHostHoldsOutlastAnyNumberOfOthers) {
  start("a");
  const json own = redis().call({"HKEYS", "{jobdock}:decisions"});

  redis().call({"EVAL", R"(
    for i = 1, 500 do redis.call('ZADD', KEYS[1], redis.call('TIME')[1] * 1000, 'other ' .. i) end)",
                "1", "{jobdock}:decisions:order"});

  wait_for_heartbeat("a");
  EXPECT_EQ(redis().call({"ZCARD", "{jobdock}:decisions:order"}), 500);
  EXPECT_EQ(redis().call({"HLEN", "{jobdock}:decisions"}), own.size());
}

class CanaryOutcome : public PluginVersions, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Each, CanaryOutcome, testing::Values("postpone", "discard"),
                         [](const auto& outcome) { return outcome.param; });

TEST_P(CanaryOutcome, IsComparedAndEndsInOneRecordedRollback) {
  start("a");
  start("b");
  deploy("2.0", {"a", "b"}, {"--canary", "50"});

  enqueue_all("Probe", Words(100, json{{"only_on", "2.0"}, {"do", GetParam()}}.dump()));

  wait_for_versions({{"a", "1.0.0"}, {"b", "1.0.0"}});
  const json deploys = cli_json({"deploy", "list"});
  ASSERT_EQ(deploys.size(), 2);
  EXPECT_TRUE(mentions(deploys[0].at("reason"), {"it " + GetParam()}));
  EXPECT_EQ(deploys[0].at("hosts").size(), 2);
}

TEST_F(PluginVersions, ACanaryIsPromotedAfterItsTimeOnceItHasDoneJobs) {
  start("a");
  start("b");
  EXPECT_TRUE(exits(cli({"reload", "--promote-after", "1s"}), 2, {"canary"}));
  EXPECT_TRUE(exits(cli({"reload", "--canary", "50", "--promote-after", "10"}), 2, {"unit"}));
  deploy("2.0", {"a", "b"}, {"--canary", "50", "--promote-after", "1h"});
  EXPECT_TRUE(exits(cli({"plugin", "list"}), 0, {"if it holds"}));
  cli_json({"reload", "--canary", "50", "--promote-after", "1ms"});
  wait_until("its time has come", [&] { return mentions(cli({"plugin", "list"}).out, {"has done 0 jobs"}); });

  runs_on("2.0", 500);

  wait_for_versions({{"a", "2.0"}, {"b", "2.0"}});
  const json deploys = cli_json({"deploy", "list"});
  ASSERT_EQ(deploys.size(), 3);
  EXPECT_TRUE(mentions(deploys[0].at("reason"), {"it held"}));
}

TEST_F(PluginVersions, ACanaryThatIsMuchSlowerIsNotPromotedByItself) {
  start("a");
  deploy("2.0", {"a"}, {"--canary", "50"});
  runs_on("2.0", 20);
  enqueue_all("Probe", Words(20, R"({"only_on": "2.0", "do": "dawdle", "delay_ms": 300})"));
  wait_for_queue({{"done", 40}});

  cli_json({"reload", "--canary", "50", "--promote-after", "1ms"});
  wait_for_heartbeat("a");

  EXPECT_TRUE(exits(cli({"plugin", "list"}), 0, {"not promoted", "its jobs take"}));
}

}  // namespace
}  // namespace jobdock::test
