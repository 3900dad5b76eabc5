// Changing plugins and bindings in a running host.
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/sanitizers.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class Reload : public Deployment {
 protected:
  Exit reload() const { return cli({"reload"}); }

  std::string active_version(const std::string& plugin = "probe") const {
    return plugin_entries(plugin).at(0).at("version");
  }

  void wait_for_version(const std::string& version) const {
    wait_until_equal(
        "the version of probe", [&] { return active_version(); }, version);
  }
};

class EachWayToReload : public Reload, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(By, EachWayToReload, testing::Values("Cli", "Sighup", "Http", "Watch"),
                         [](const auto& way) { return way.param; });

TEST_P(EachWayToReload, TakesUpChangedAndNewPluginsAndBindings) {
  const std::string& way = GetParam();
  const Host& host = start_host(way == "Watch" ? Arguments{"--watch"} : Arguments{});
  EXPECT_EQ(run_one().at("version"), "1.0.0");

  install_plugin("probe", "2.0.0");
  install_plugin("spare");
  write_file(etc() / "events.d/team.json", R"({
    "events": {"Ping": {"listeners": {"Echo": {"job": "Spare", "queue": "side"}}}}, "queues": {"side": {}}})");
  if (way == "Cli") {
    EXPECT_TRUE(exits(reload(), 0, {"probe", "2.0.0", "spare", "Echo", "side"}));
  } else if (way == "Http") {
    EXPECT_EQ(host.post("/v1/reload").status, 200);
  } else {
    if (way == "Sighup") host.process().signal(SIGHUP);
    host.wait_for_words({"reloaded", "Echo"});
    wait_for_version("2.0.0");
  }

  EXPECT_EQ(run_one().at("version"), "2.0.0");
  EXPECT_TRUE(same_jobs(emit("Ping", "{}").at("listeners"), {"OnPing", "Echo"}));
  wait_for_queue({{"done", 1}}, "side");
}

TEST_F(Reload, ARunningJobFinishesOnTheOldCodeWhileNewOnesStartOnTheNew) {
  start_host();
  const json slow = run_one("Probe", R"({"gate": "later"})");

  install_plugin("probe", "2.0.0");
  EXPECT_TRUE(exits(reload(), 0));

  EXPECT_EQ(run_one().at("version"), "2.0.0");
  wait_for_queue({{"done", 1}, {"running", 1}});
  probe().let_through(slow);
  wait_for_queue({{"done", 2}, {"running", 0}});
  EXPECT_EQ(probe().runs().size(), 2);
  wait_until("the old process exits", [&] { return !is_alive(slow.at("worker_pid")); });
}

TEST_F(Reload, TwoVersionsShareTheQueuesWorkers) {
  configure_events(R"({"queues": {"work": {"workers": 2}, "side": {}}})"_json);
  start_host();
  enqueue_all("Probe", Words(4, R"({"gate": "later"})"));
  const json first = probe().wait_for_runs(2).front();

  install_plugin("probe", "2.0.0");
  EXPECT_TRUE(exits(reload(), 0));
  probe().let_through(first);

  EXPECT_EQ(probe().wait_for_runs(3).at(2).at("version"), "2.0.0");
  enqueue("Tally", "1", {"--queue", "side"});
  wait_for_queue({{"done", 1}}, "side");
  EXPECT_EQ(probe().runs().size(), 3);
}

TEST_F(Reload, RestartsOnlyWhatChanged) {
  install_plugin("spare");
  write_file(etc() / "sms.key", "first");
  configure_events(R"({"jobs": {"Spare": {"settings": {"key": "${file:sms.key}"}}}})"_json);
  start_host();
  const json probe_worker = run_one("Probe").at("worker_pid");
  const json spare_worker = run_one("Spare").at("worker_pid");

  install_plugin("probe");  // the same bytes in a new file
  configure_events(R"({"queues": {"side": {}}, "jobs": {"Probe": {"backoff": "1m"}},
                       "events": {"Ping": {"listeners": {"Count": {"job": "Tally", "queue": "side"}}}}})"_json);
  EXPECT_TRUE(exits(reload(), 0));
  EXPECT_EQ(run_one("Spare").at("worker_pid"), spare_worker);
  write_file(etc() / "sms.key", "second");
  EXPECT_TRUE(exits(reload(), 0, {"Spare"}));

  EXPECT_EQ(run_one("Spare").at("settings").at("key"), "second");
  EXPECT_EQ(run_one("Probe").at("worker_pid"), probe_worker);
}

TEST_F(Reload, OfTheSameFilesChangesNothing) {
  configure_events(R"({"alerts": {"channels": {"chat": {"url": ""}}}})"_json);
  start_host({"--config", "etc"});

  EXPECT_EQ(cli_json({"reload"}).at("hosts").at(0).at("changes"), json::array());
}

TEST_F(Reload, AChangedPolicyAppliesToJobsThatAlreadyWait) {
  configure_events(R"({"queues": {"work": {"workers": 1}}})"_json);
  start_host();
  enqueue_all("Probe", {R"({"gate": "later"})", R"({"gate": "later"})", R"({"do": "retry"})"});
  probe().wait_for_runs(1);

  configure_events(R"({"queues": {"work": {"workers": 3}}, "jobs": {"Probe": {"tries": 1}}})"_json);
  EXPECT_TRUE(exits(reload(), 0, {"work", "Probe"}));

  EXPECT_EQ(wait_for_failed(1).front().at("attempts"), 1);
  wait_for_queue({{"running", 2}, {"workers", 3}});
}

TEST_F(Reload, RemovesListenersEventsAndEmptyQueues) {
  configure_events(R"({"queues": {"side": {}}, "events": {
    "Ping": {"listeners": {"Echo": {"job": "Probe", "queue": "side"}}}, "Pong": {}}})"_json);
  start_host();
  const pid_t worker = run_one("Probe", "{}", {"--queue", "side"}).at("worker_pid");
  wait_for_queue({{"done", 1}}, "side");

  configure_events(
      R"({"queues": {"side": null}, "events": {"Ping": {"listeners": {"Echo": null}}, "Pong": null}})"_json);
  EXPECT_TRUE(exits(reload(), 0, {"removed", "Echo", "Pong", "side"}));

  EXPECT_EQ(emit("Ping", "{}").at("listeners"), json{"OnPing"});
  EXPECT_TRUE(exits(cli({"emit", "Pong", "{}"}), 2));
  EXPECT_EQ(cli_json({"queue", "list"}).size(), 1);
  wait_until("the queue's process exits", [&] { return !is_alive(worker); });
}

TEST_F(Reload, ThatRemovesAQueueWithJobsIsRefused) {
  configure_events(R"({"queues": {"side": {}}})"_json);
  start_host();
  run_one("Probe", R"({"gate": "later"})", {"--queue", "side"});
  configure_events(R"({"queues": {"side": null}})"_json);

  EXPECT_TRUE(exits(reload(), 1, {"side", "job"})) << "with a running job";
  enqueue("Probe", "{}", {"--queue", "side", "--delay", "1h"});
  probe().open_gate("later");
  wait_for_queue({{"done", 1}}, "side");
  EXPECT_TRUE(exits(reload(), 1, {"side", "job"})) << "with a delayed job";

  cli_json({"queue", "move", "side", "work"});
  EXPECT_TRUE(exits(reload(), 0));
}

TEST_F(Reload, JobsOfARemovedPluginFinishOrWaitUntilItIsBack) {
  install_plugin("spare");
  start_host();
  const json slow = run_one("Spare", R"({"gate": "later"})");

  remove(etc() / "plugins/spare.so");
  EXPECT_TRUE(exits(reload(), 0, {"spare", "removed"}));

  enqueue("Spare", "{}");
  enqueue("Probe", "{}");
  probe().let_through(slow);
  wait_for_queue({{"done", 2}, {"waiting", 1}, {"running", 0}});
  EXPECT_TRUE(plugin_entries("spare").empty());
  install_plugin("spare");
  EXPECT_TRUE(exits(reload(), 0));
  wait_for_queue({{"done", 3}, {"waiting", 0}});
  EXPECT_EQ(probe().runs().back().at("attempt"), 1);
}

TEST_F(Reload, AJobMayMoveFromOnePluginToAnother) {
  start_host();

  rename(etc() / "plugins/probe.so", etc() / "plugins/renamed.so");
  EXPECT_TRUE(exits(reload(), 0, {"probe", "renamed"}));

  emit("Ping", "{}");
  wait_for_queue({{"done", 1}});
  EXPECT_EQ(plugin_entries("renamed").size(), 1);
}

TEST_F(Reload, BadBindingsAreRefusedWholeAndTheOldOnesKeepServing) {
  const Host& host = start_host();
  configure_events(R"({"events": {"Ping": {"listeners": {
    "Good": {"job": "Tally", "queue": "work"}, "Bad": {"job": "Tally", "queue": "wrok"}}}}})"_json);

  EXPECT_TRUE(exits(reload(), 1, {"events.json", "wrok", "work"}));
  EXPECT_TRUE(is_problem(host.post("/v1/reload"), 409, {"wrok"}));
  configure_events(
      R"({"events": {"Ping": {"listeners": {"Bad": {"job": "Nowhere", "queue": "work"}}}}})"_json);
  EXPECT_TRUE(exits(reload(), 1, {"Bad", "Nowhere"}));
  write_file(etc() / "events.json", "{");
  EXPECT_TRUE(exits(reload(), 1, {"events.json"}));

  EXPECT_TRUE(mentions(host.wait_for("reload refused").front().at("error"), {"wrok"}));
  EXPECT_EQ(emit("Ping", "{}").at("listeners"), json{"OnPing"});
  wait_for_queue({{"done", 1}});
}

TEST_F(Reload, SettingsThatAHandlerRefusesLeaveItOnTheOldOnes) {
  configure_events(R"({"jobs": {"Probe": {"backoff": "1ms", "settings": {"url": "old"}}}})"_json);
  start_host();

  configure_events(R"({"jobs": {"Probe": {"settings": {"refuse": "the URL is missing"}}}})"_json);
  EXPECT_TRUE(exits(reload(), 1, {"probe", "the URL is missing"}));

  enqueue("Probe", R"({"do": ["abort", "done"]})");  // and so does its next process
  EXPECT_EQ(probe().wait_for_runs(2).back().at("settings"), R"({"url": "old"})"_json);
}

TEST_F(Reload, AHandlerThatLoadsAloneButCrashesBesideOthersIsRefused) {
  start_host();

  configure_events(R"({"jobs": {"Probe": {"settings": {"crash_beyond": 1}}}})"_json);

  EXPECT_TRUE(exits(reload(), 1, {"probe", "work", "SIGABRT"}));
  EXPECT_EQ(run_one().at("settings"), json::object());
}

TEST_F(Reload, AnOldVersionThatHangsAsItEndsIsKilled) {
  configure_events(R"({"jobs": {"Probe": {"settings": {"linger_while": "stuck"}}}})"_json);
  start_host();
  const pid_t old_worker = run_one().at("worker_pid");
  probe().open_gate("stuck");

  install_plugin("probe", "2.0.0");
  EXPECT_TRUE(exits(reload(), 0));

  EXPECT_EQ(run_one().at("version"), "2.0.0");
  wait_until("the old process is gone", [&] { return !is_alive(old_worker); });
}

TEST_F(Reload, ThatHangsDoesNotHoldUpAStop) {
  const Host& host = start_host();
  const size_t processes = host.process().children().size();
  probe().open_gate("stuck");
  configure_events(R"({"jobs": {"Probe": {"settings": {"hang_while": "stuck"}}}})"_json);
  const ChildProcess reloading(command({"reload"}));
  wait_until("the plugin is loading", [&] { return host.process().children().size() > processes; });

  const Exit exit = host.stop();

  EXPECT_TRUE(exits(exit, 0));
  EXPECT_FALSE(mentions(exit.err, {"hung"}));
  EXPECT_TRUE(exits(reloading.wait(), 0, {"nothing changed", "stopping"}));
}

TEST_F(Reload, WhileRedisIsDownTakesEffectOnceItIsBack) {
  const Host& host = start_host();
  redis().stop();
  install_plugin("probe", "2.0.0");
  configure_events(
      R"({"events": {"Pong": {"listeners": {"OnPong": {"job": "Probe", "queue": "work"}}}}})"_json);

  host.process().signal(SIGHUP);
  host.wait_for("reloaded");
  redis().start();

  push_to_inbox(R"({"event": "Pong", "data": {}})");
  EXPECT_EQ(probe().wait_for_runs(1).front().at("version"), "2.0.0");
}

TEST_F(Reload, NamesAChangeThatNeedsARestart) {
  start_host();

  configure({{"lease", "1m"}, {"shutdown", "5s"}});

  const Exit exit = reload();
  EXPECT_TRUE(mentions(exit.out + exit.err, {"lease", "restart"}));
}

TEST_F(Reload, EveryHostReloadsItsOwnFilesAndOneRefusalFailsTheCommand) {
  const std::filesystem::path other = copy_of_etc();
  const std::string first = std::to_string(start_host().process().pid());
  const std::string second = std::to_string(start_host({"--config", other}).process().pid());

  install_plugin("probe", "2.0.0");
  write_file(other / "plugins/probe.so", std::string(1000, 'x'));

  EXPECT_TRUE(exits(reload(), 1, {first, "2.0.0", second, "ELF"}));
  const std::vector<json> entries = plugin_entries("probe");
  ASSERT_EQ(entries.size(), 2);
  for (const json& entry : entries) {
    EXPECT_EQ(entry.at("version"),
              entry.at("host").get<std::string>().ends_with(':' + first) ? "2.0.0" : "1.0.0");
  }
}

TEST_F(Reload, AllHostsRouteByTheBindingsOfTheLastReloadAndOneWhoseFilesDifferSaysSo) {
  const std::filesystem::path other = copy_of_etc();
  const Host& behind = start_host({"--config", other});
  const Host& ahead = start_host();

  configure_events(
      R"({"events": {"Ping": {"listeners": {"Count": {"job": "Tally", "queue": "work"}}}}})"_json);
  ahead.process().signal(SIGHUP);
  ahead.wait_for("reloaded");

  EXPECT_EQ(behind.post("/v1/events", R"({"event": "Ping", "data": 1})").json().at("listeners").size(), 2);
  behind.wait_for_words({"warn", "differ"});
}

TEST_F(Reload, FailsWithNoHostAndDoesNotWaitForADeadOne) {
  EXPECT_TRUE(exits(reload(), 1, {"no host"}));
  configure({{"lease", "1s"}});
  const Host& dead = start_host();
  configure({{"lease", "1m"}});
  start_host();
  dead.kill();

  install_plugin("probe", "2.0.0");
  const Exit exit = reload();

  EXPECT_TRUE(mentions(exit.out + exit.err, {"2.0.0"}));
}

TEST_F(Reload, WatchWaitsForAFileThatIsStillBeingWritten) {
  const Host& host = start_host({"--watch"});
  const std::string library = with_version(read_file(built_plugin("probe")), "2.0.0");

  std::ofstream upload(etc() / "plugins/probe.so");
  upload << library.substr(0, library.size() / 2) << std::flush;
  std::this_thread::sleep_for(std::chrono::seconds(1));  // the upload stalls
  upload << library.substr(library.size() / 2);
  upload.close();

  wait_for_version("2.0.0");
  EXPECT_TRUE(host.logged("plugin refused").empty());
}

TEST_F(Reload, WatchGoesOnAfterARefusalAndSeesRemovedFiles) {
  const Host& host = start_host({"--watch"});
  const auto wait_for_queues = [&](size_t count) {
    wait_until_equal(
        "the number of queues",
        [&] {
          return cli_json({"queue", "list"}).size();
        },
        count);
  };

  write_file(etc() / "events.d/team.json", R"({"queues": {"side": }})");
  host.wait_for("reload refused");
  write_file(etc() / "events.d/team.json", R"({"queues": {"side": {}}})");
  wait_for_queues(2);
  remove(etc() / "events.d/team.json");
  wait_for_queues(1);
}

class ReloadUnderLoad : public Reload {
 protected:
  // Leaves more jobs waiting than the host can run during one reload.
  void top_up() {
    constexpr size_t backlog = scaled(10'000);
    if (redis().call({"LLEN", "{jobdock}:waiting:work"}) > backlog) return;
    Words jobs;
    while (jobs.size() < backlog) jobs.push_back(std::to_string(++sent_));
    enqueue_all("Tally", jobs);
  }

  // The host's usage, once the processes of the versions before have gone.
  static Usage settled_usage(const Host& host, size_t processes) {
    wait_until_equal(
        "the number of processes", [&] { return host.process().children().size(); }, processes);
    return host.process().usage();
  }

  size_t plugin_copies() const {
    const auto size = file_size(built_plugin("probe"));
    return std::ranges::count_if(
        std::filesystem::recursive_directory_iterator(folder() / "var"),
        [&](const auto& file) { return file.is_regular_file() && file.file_size() == size; });
  }

  size_t sent_ = 0;
};

TEST_F(ReloadUnderLoad, TwoHundredTimesLosesAndRepeatsNoJobAndTheHostStaysFlat) {
  constexpr int warm_up = 20;
  configure({{"log", {{"level", "warn"}}}});
  configure_events(R"({"jobs": {"Tally": {"tries": 1, "settings": {"pause_us": 200}}}})"_json);
  const Host& host = launch_host();
  top_up();
  probe().wait_for_tally(1);
  const size_t processes = host.process().children().size();
  Usage before;

  for (int round = 1; round <= 200; ++round) {
    top_up();
    const std::string version = "2.0." + std::to_string(round);
    install_plugin("probe", version);
    configure_events({{"queues", {{"work", {{"workers", 4 + round % 2}}}}}});
    ASSERT_TRUE(exits(reload(), 0, {version}));
    if (round == warm_up) before = settled_usage(host, processes);
  }

  const Usage after = settled_usage(host, processes);
  EXPECT_LE(after.threads, before.threads);
  EXPECT_LE(after.descriptors, before.descriptors + 8) << "some may belong to a process that has just ended";
  EXPECT_TRUE(sanitized || after.resident_kib < before.resident_kib + 4096)
      << before.resident_kib << " KiB grew to " << after.resident_kib;
  EXPECT_LE(plugin_copies(), 10);
  wait_for_queue({{"done", sent_}, {"failed", 0}, {"waiting", 0}, {"running", 0}});
  EXPECT_TRUE(same_jobs(probe().tally(), numbers(sent_)));
}

}  // namespace
}  // namespace jobdock::test
