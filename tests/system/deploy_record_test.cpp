// What operators are told of deploys: the record, hosts that are silent or gone, and `check --diff`.
#include <csignal>

#include "system/several_hosts.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class DeployRecord : public SeveralHosts {
 protected:
  DeployRecord() { configure({{"lease", "1m"}}); }

  json deploys() const { return cli_json({"deploy", "list"}); }

  json state_of(const std::string& name) const {
    for (const json& entry : cli_json({"host", "list", "--all"})) {
      if (name_of(entry.at("name")) == name) return entry.at("state");
    }
    return nullptr;
  }

  void wait_for_incident(const std::string& kind, const std::string& name) const {
    wait_until("the rule fires", [&] {
      return std::ranges::any_of(host("a").get("/v1/alerts").json().at("incidents"),
                                 [&](const json& incident) {
                                   return has_fields(incident, {{"kind", kind}, {"subject_type", "host"}}) &&
                                          name_of(incident.at("subject")) == name;
                                 });
    });
  }
};

TEST_F(DeployRecord, SaysWhoChangedWhatWhyAndWhatEachHostDid) {
  start("a");
  start("b");
  EXPECT_EQ(deploys(), json::array());
  ship("2.0", {"a", "b"});
  write_file(folder() / "b/plugins/probe.so", "no library");

  EXPECT_TRUE(
      exits(cli({"reload", "--canary", "5", "--reason", "订单 <b>\x1b[2J"}), 1, {tag("b"), "deploy 1"}));
  EXPECT_EQ(host("b").post("/v1/plugins/probe/promote", R"({"reason": "it held"})").json().at("deploy"), 2);
  host("a").process().signal(SIGHUP);

  wait_until("the signal's reload is recorded", [&] { return deploys().size() == 3; });
  const json all = deploys();
  EXPECT_TRUE(has_fields(
      all[0], {{"id", 3}, {"action", "reload"}, {"reason", "SIGHUP"}, {"changes", json::array()}}));
  EXPECT_EQ(name_of(all[0].at("who")), "a");
  EXPECT_TRUE(has_fields(all[1], {{"id", 2}, {"action", "promote"}, {"reason", "it held"}}));
  EXPECT_TRUE(mentions(all[1].dump(),
                       {"admin", "from 1.0.0", "to 2.0 (" + sha256_of("2.0").substr(0, 8), "left alone"}));
  EXPECT_EQ(all[2].at("reason"), "订单 <b>\x1b[2J");
  EXPECT_TRUE(mentions(all[2].at("who"), {"@"}));
  for (const json& report : all[2].at("hosts"))
    EXPECT_EQ(report.at("refusals").empty(), name_of(report.at("host")) == "a");
  EXPECT_EQ(host("a").get("/v1/deploys?limit=1").json(), json::array({all[0]}));
  EXPECT_EQ(cli({"deploy", "list"}).out.find('\x1b'), std::string::npos);
  EXPECT_TRUE(exits(cli({"deploy", "list", "--limit", "0"}), 2, {"limit"}));
  EXPECT_TRUE(exits(cli({"reload", "--reason", std::string(501, 'x')}), 2, {"500 bytes"}));
}

TEST_F(DeployRecord, GetsAReloadThatWasMadeWhileRedisWasDown) {
  start("a");
  redis().stop();
  ship("2.0", {"a"});

  host("a").process().signal(SIGHUP);
  host("a").wait_for("reloaded");
  redis().start();

  wait_until("it is recorded", [&] { return mentions(deploys().dump(), {"to 2.0"}); });
}

TEST_F(DeployRecord, IsBounded) {
  start("a");

  for (int count = 0; count < 205; ++count) ASSERT_EQ(host("a").post("/v1/reload").status, 200);

  const json all = deploys();
  EXPECT_EQ(all.front().at("id"), 205);
  EXPECT_EQ(all.back().at("id"), 6);
  EXPECT_EQ(redis().call({"KEYS", "{jobdock}:deploy:*"}).size(), 200);
  EXPECT_TRUE(mentions(host("a").get("/metrics").body, {"jobdock_deploys_total 205"}));
}

TEST_F(DeployRecord, AReloadDuringAnotherWaitsAndSaysSo) {
  start("a");
  host("a").process().freeze();
  const ChildProcess first(command({"reload"}));
  wait_until("the first is under way", [&] { return deploys().size() == 1; });
  const ChildProcess second(command({"reload"}));
  wait_until("the second is too", [&] { return deploys().size() == 2; });
  EXPECT_EQ(deploys()[0].at("hosts").at(0).at("answered"), false);
  wait_until("Redis's clock has moved on", [&] { return state_of("a") == "silent"; });

  host("a").process().signal(SIGCONT);

  EXPECT_TRUE(exits(first.wait(), 0));
  EXPECT_TRUE(exits(second.wait(), 0, {tag("a"), "waited for deploy 1"}));
}

TEST_F(DeployRecord, NamesAHostThatStopsAnswering) {
  start("a");
  configure({{"lease", "2s"}});
  start("b");
  ship("2.0", {"a", "b"});
  wait_for_heartbeat("b");

  host("b").process().freeze();

  EXPECT_TRUE(exits(cli({"reload", "--require-all"}), 1, {tag("b") + " did not answer"}));
  EXPECT_TRUE(exits(cli({"deploy", "list"}), 0, {tag("b") + " did not answer"}));
  host("b").process().signal(SIGCONT);
  wait_until("it is back, and not gone", [&] { return state_of("b") == "running"; });
  EXPECT_EQ(cli_json({"host", "list", "--all"}).size(), 2);
}

TEST_F(DeployRecord, AKilledHostIsSilentAndThenGoneAndOneThatStoppedIsNeither) {
  configure_events(R"({"alerts": {"rules": {"Died": {"gone": true, "for": "0s"}}}})"_json);
  start("a");
  start("stopped").stop();
  configure({{"lease", "7s"}});
  start("killed").kill();

  wait_until_equal(
      "its state", [&] { return state_of("killed"); }, "silent");
  wait_until_equal(
      "its state", [&] { return state_of("killed"); }, "gone");

  EXPECT_EQ(state_of("stopped"), nullptr);
  EXPECT_EQ(cli_json({"host", "list"}).size(), 1);
  EXPECT_TRUE(exits(cli({"host", "list", "--all"}), 0, {tag("killed") + " is gone", "last seen"}));
  EXPECT_EQ(host("a").get("/v1/hosts?all=true").json().size(), 2);
  EXPECT_TRUE(mentions(host("a").get("/metrics").body, {"jobdock_hosts_gone 1"}));
  wait_for_incident("gone", "killed");
}

TEST_F(DeployRecord, AHostThatDiffersRaisesAnAlertAndShowsInTheMetrics) {
  configure_events(R"({"alerts": {"rules": {"Behind": {"differs": true, "for": "0s"}}}})"_json);
  start("a");
  start("b");

  ship("2.0", {"a"});
  cli_json({"reload"});

  wait_for_incident("differs", "b");
  EXPECT_TRUE(
      mentions(host("b").get("/metrics").body,
               {"jobdock_hosts_differing 1", R"(jobdock_plugin_hosts{plugin="probe",version="2.0",sha256=")" +
                                                 sha256_of("2.0").substr(0, 12) + R"(",state="active"} 1)"}));
}

using CheckDiff = DeployRecord;

TEST_F(CheckDiff, SaysWhatTheReloadThenReportsAndChangesNothing) {
  write_file(etc() / "sms.key", "first-secret");
  configure_events(
      R"({"jobs": {"Probe": {"settings": {"key": "${file:sms.key}"}}}, "queues": {"side": {}}})"_json);
  install_plugin("spare");
  start("a");
  EXPECT_EQ(cli_json({"check", "--diff"}).at("hosts").at(0).at("changes"), json::array());
  write_file(etc() / "sms.key", "second-secret");
  configure_events(R"({"queues": {"side": null, "work": {"workers": 2}}, "events": {"Pong": {}}})"_json);
  remove(etc() / "plugins/spare.so");
  install_plugin("probe", "2.0");

  const json foreseen = cli_json({"check", "--diff"}).at("hosts").at(0).at("changes");

  EXPECT_TRUE(
      mentions(foreseen.dump(), {"to 2.0", "spare", "Pong", "side", "work", R"(job \"Probe\" changed)"}));
  EXPECT_EQ(versions().at("a"), "1.0.0, 1.0.0");
  EXPECT_EQ(deploys(), json::array());
  ship({"a"});
  EXPECT_EQ(cli_json({"reload"}).at("hosts").at(0).at("changes"), foreseen);
}

TEST_F(CheckDiff, FailsIfTheReloadWouldOrNoHostRuns) {
  configure_events(R"({"queues": {"side": {}}})"_json);
  EXPECT_TRUE(exits(cli({"check", "--diff"}), 1, {"no host"}));
  start("a");
  enqueue("Probe", "{}", {"--queue", "side", "--delay", "1h"});

  configure_events(R"({"queues": {"side": null}})"_json);
  EXPECT_TRUE(exits(cli({"check", "--diff"}), 1, {tag("a"), "side", "still holds"}));
  write_file(etc() / "events.json", "{");
  EXPECT_TRUE(exits(cli({"check", "--diff"}), 2, {"events.json"}));
}

}  // namespace
}  // namespace jobdock::test
