// Handlers that start programs, and the ways in which supervisors stop a host.
#include <algorithm>
#include <csignal>

#include "support/sanitizers.hpp"
#include "wrapped_hosts.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

// Notes its id, and runs until the gate "release" opens or the test's folder is gone.
constexpr const char* program =
    R"(sh -c 'echo $$ >>programs; while [ -e programs ] && [ ! -e gates/release ]; do sleep 0.05; done')";

class Programs : public WrappedHosts {
 protected:
  Programs() {
    install_plugin("shell");
    configure_events(R"({"jobs": {"Shell": {"tries": 1, "backoff": "1ms"}, "Probe": {"tries": 1}},
                         "events": {"Run": {"listeners": {"It": {"job": "Shell", "queue": "work"}}}}})"_json);
  }

  void run_shell(const std::string& command, json data = json::object()) const {
    data["sh"] = command;
    enqueue("Shell", data.dump());
  }

  std::vector<pid_t> wait_for_programs(size_t count) const {
    std::vector<std::string> lines;
    wait_until("the programs have started", [&] {
      lines = lines_of(read_file(folder() / "probe/programs"));
      return lines.size() >= count;
    });
    std::vector<pid_t> pids(lines.size());
    std::ranges::transform(lines, pids.begin(), [](const std::string& line) { return std::stoi(line); });
    return pids;
  }

  // One in the worker's group, one in a group of its own, and a daemon.
  static std::string three_programs() {
    return std::string(program) + " & timeout 600 " + program + " & (setsid " + program +
           " &); until [ $(cat programs | wc -l) -ge 3 ]; do sleep 0.01; done";
  }

  static void wait_until_ended(const std::vector<pid_t>& pids) {
    wait_until("the programs have ended", [&] { return std::ranges::none_of(pids, is_alive); });
  }
};

TEST_F(Programs, EndWithAJobThatTimesOutBeforeItIsTriedAgain) {
  configure_events(R"({"jobs": {"Shell": {"tries": 2, "timeout": "500ms"}}})"_json);
  start_host();

  run_shell(std::string("flock --nonblock lock ") + program);

  EXPECT_TRUE(mentions(wait_for_failed(1).front().at("error"), {"timed out"}));
  EXPECT_TRUE(std::ranges::none_of(wait_for_programs(2), is_alive));
}

// The parameter is how the worker process ends.
class ProgramsOfAWorker : public Programs, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(EndedBy, ProgramsOfAWorker,
                         testing::Values("segfault", "exit", "reload", "stop", "deadline", "dead_host",
                                         "frozen_host"),
                         [](const auto& end) { return end.param; });

TEST_P(ProgramsOfAWorker, EndWithItHoweverTheyHaveDetachedThemselves) {
  const std::string& end = GetParam();
  configure({{"lease", end == "frozen_host" ? "2s" : "1h"}, {"shutdown", "100ms"}});
  const Host& host = start_host();
  const bool keeps_running = end == "deadline" || end.ends_with("host");
  run_shell(three_programs() + (keeps_running ? "; wait" : ""), {{"then", end}});
  const std::vector<pid_t> programs = wait_for_programs(3);
  if (end == "reload" || end == "stop") wait_for_queue({{"done", 1}});

  if (end == "reload") {
    EXPECT_TRUE(std::ranges::all_of(programs, is_alive)) << "they may outlive their job";
    configure_events(R"({"jobs": {"Shell": {"settings": {"changed": true}}}})"_json);
    cli_json({"reload"});
  }
  if (end == "stop" || end == "deadline") host.stop();
  if (end == "dead_host") host.kill();
  if (end == "frozen_host") host.process().freeze();

  wait_until_ended(programs);
  EXPECT_FALSE(exists(folder() / "probe/failed")) << "the handler saw its program die";
}

TEST_F(Programs, InItsSessionEndWithAWorkerThatHasNoLastWord) {
  start_host();

  run_shell(std::string("timeout 600 ") + program + " & until [ -s programs ]; do sleep 0.01; done",
            {{"then", "_exit"}});

  wait_for_queue({{"failed", 1}});
  wait_until_ended(wait_for_programs(1));
}

TEST_F(Programs, ThatAreLeftBehindAndEndAreCollected) {
  start_host();
  probe().open_gate("release");

  run_shell(std::string(program) + " &");

  const pid_t orphan = wait_for_programs(1).front();
  wait_until("it is no zombie", [&] { return !std::filesystem::exists("/proc/" + std::to_string(orphan)); });
}

TEST_F(Programs, ThatSignalTheirGroupStopNeitherHostNorWorker) {
  const Host& host = start_host();

  run_shell("trap '' TERM INT; kill -TERM 0; kill -INT 0; exit 1");

  EXPECT_EQ(wait_for_failed(1).front().at("error"), "the command failed");
  run_one();
  EXPECT_TRUE(host.logged("stopping").empty());
}

// The parameter is how the copy ends, and the signal that its parent should see.
class Fork : public Programs, public testing::WithParamInterface<std::pair<std::string, int>> {};

INSTANTIATE_TEST_SUITE_P(EndedBy, Fork,
                         testing::Values(std::pair{"exit", 0}, std::pair{"return", 0},
                                         std::pair{"segfault", SIGSEGV}, std::pair{"sigterm", SIGTERM}),
                         [](const auto& end) { return end.param.first; });

TEST_P(Fork, IsNoDeathOfItsWorkerAndSpeaksForNoJob) {
  if (sanitized && GetParam().first == "exit") GTEST_SKIP() << "what other threads held counts as leaked";
  start_host();
  std::vector<json> results;

  for (const std::string& id : numbers(2)) {
    emit("Run", json{{"fork", GetParam().first}}.dump(), {"--id", id});
    wait_for_queue({{"done", results.size() + 1}, {"failed", 0}});
    results.push_back(cli_json({"status", "Run", id}).at("listeners").at("It").at("result"));
  }

  EXPECT_EQ(results[0].at("signal"), GetParam().second);
  EXPECT_EQ(results[0].at("worker_pid"), results[1].at("worker_pid"));
}

using Supervisor = Programs;

// As supervisord's stopasgroup does, and a terminal's Ctrl-C.
TEST_F(Supervisor, ThatSignalsTheHostsGroupLetsProgramsFinish) {
  const Host& host = start_host();
  run_shell(program);
  wait_for_programs(1);

  killpg(host.process().pid(), SIGTERM);
  host.wait_for("stopping");
  probe().open_gate("release");

  EXPECT_TRUE(exits(host.process().wait(), 0));
  EXPECT_TRUE(has_fields(queue(), {{"done", 1}, {"failed", 0}}));
}

// As systemd's default KillMode does.
TEST_F(Supervisor, ThatSignalsEveryProcessCostsNoJobAnAttempt) {
  configure_events(R"({"jobs": {"Shell": {"max_age": "1ms"}}})"_json);
  const Host& host = start_host();
  run_shell(program);
  const pid_t running = wait_for_programs(1).front();

  const std::vector<pid_t> workers = host.process().children();
  host.process().signal(SIGTERM);
  for (const pid_t worker : workers) kill(worker, SIGTERM);
  host.wait_for("stopping");
  kill(running, SIGTERM);

  EXPECT_TRUE(exits(host.process().wait(), 0));
  probe().open_gate("release");
  start_host();
  wait_for_queue({{"done", 1}, {"failed", 0}});
}

TEST_F(Supervisor, ThatSendsSigquitDrainsTheHost) {
  const Host& host = start_host();
  run_one("Probe", R"({"gate": "release"})");

  host.process().signal(SIGQUIT);
  host.wait_for("stopping");
  probe().open_gate("release");

  EXPECT_TRUE(exits(host.process().wait(), 0, {"job done"}));
}

TEST_F(Supervisor, IsToldOfEachJobThatOutlastsTheShutdown) {
  configure({{"shutdown", "100ms"}});
  const Host& host = start_host();
  const json first = run_one("Probe", R"({"do": "hang"})");
  const json second = run_one("Probe", R"({"do": "hang"})");

  host.stop();

  for (const json& run : {first, second})
    EXPECT_TRUE(
        mentions(host.wait_for_words({"job interrupted", run.at("id")}), {"warn", "Probe", "shutdown"}));
}

TEST_F(Supervisor, ThatMakesTheHostAContainersFirstProcessGetsNoZombiesAndAGracefulStop) {
  const Arguments container{"unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"};
  Arguments trial = container;
  trial.emplace_back("true");
  if (run({.arguments = trial}).code != 0) GTEST_SKIP() << "this machine allows no user namespaces";
  const Host& runtime = launch_under(container);
  runtime.wait_for("ready");

  run_shell(three_programs(), {{"then", "_exit"}});
  wait_for_queue({{"failed", 1}});
  run_shell("while ps -e -o stat= | grep -q Z; do sleep 0.01; done");
  wait_for_queue({{"done", 1}});
  kill(runtime.process().children().at(0), SIGTERM);

  EXPECT_TRUE(exits(runtime.process().wait(), 0, {"stopping"}));
}

}  // namespace
}  // namespace jobdock::test
