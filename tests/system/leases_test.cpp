// Hosts that are slow, frozen, killed, stopped, or wrong about the time.
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/tcp_proxy.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

using namespace std::chrono_literals;

constexpr const char* held_job = R"({"gate": "release"})";

class Leases : public Deployment {
 protected:
  // A lease that is meant to hold needs some slack for a busy machine.
  static constexpr auto firm_lease = 2s;

  Leases() {
    configure({{"lease", "1s"}});
    // With one try, a job that was charged for its host's fate would fail.
    configure_events(R"({"jobs": {"Probe": {"tries": 1}, "Tally": {"tries": 1}}})"_json);
  }

  void use_firm_lease() const { configure({{"lease", std::to_string(firm_lease.count()) + "s"}}); }

  // That a lease holds shows only in nothing happening, so here there is no condition to wait for.
  static void outlast_the_lease() { std::this_thread::sleep_for(2 * firm_lease); }

  void expect_one_run_and_one_success() const {
    wait_for_queue({{"done", 1}, {"failed", 0}, {"waiting", 0}, {"running", 0}});
    EXPECT_EQ(probe().runs().size(), 1);
  }
};

TEST_F(Leases, AreRenewedWhileALongJobRuns) {
  use_firm_lease();
  start_host();
  start_host();
  enqueue("Probe", held_job);
  probe().wait_for_runs(1);

  outlast_the_lease();
  probe().open_gate("release");

  expect_one_run_and_one_success();
}

TEST_F(Leases, AreRenewedWhileAHostStops) {
  use_firm_lease();
  const Host& stopping = start_host();
  enqueue("Probe", held_job);
  probe().wait_for_runs(1);
  start_host();

  stopping.process().signal(SIGTERM);
  outlast_the_lease();
  probe().open_gate("release");

  EXPECT_TRUE(exits(stopping.process().wait(), 0, {"job done"}));
  expect_one_run_and_one_success();
}

TEST_F(Leases, OnSigtermNothingStartsShortJobsFinishAndLongOnesGoBackUncharged) {
  configure({{"lease", "1h"}, {"shutdown", "2s"}});
  configure_events(R"({"queues": {"work": {"workers": 2}}})"_json);
  const Host& host = start_host();
  enqueue("Probe", held_job);
  enqueue("Probe", R"({"until": "restarted", "do": "hang"})");
  const json worker = probe().wait_for_runs(2).back().at("worker_pid");
  enqueue("Tally", "1");

  host.process().signal(SIGTERM);
  host.wait_for_words({"stopping"});
  probe().open_gate("release");

  EXPECT_TRUE(exits(host.process().wait(), 0));
  EXPECT_FALSE(is_alive(worker));
  EXPECT_TRUE(probe().tally().empty());
  EXPECT_TRUE(has_fields(queue(), {{"done", 1}, {"waiting", 2}, {"running", 0}, {"failed", 0}}));
  probe().open_gate("restarted");
  start_host();
  wait_for_queue({{"done", 3}});
  EXPECT_EQ(probe().runs().at(2).at("attempt"), 1);
}

TEST_F(Leases, CtrlCReachesTheWholeGroupAndStillDrains) {
  use_firm_lease();
  const Host& host = start_host();
  enqueue("Probe", held_job);
  probe().wait_for_runs(1);

  killpg(host.process().pid(), SIGINT);
  host.wait_for_words({"stopping"});
  probe().open_gate("release");

  EXPECT_TRUE(exits(host.process().wait(), 0));
  expect_one_run_and_one_success();
}

TEST_F(Leases, ASecondCtrlCEndsTheWaitAndGivesTheJobBack) {
  configure({{"lease", "1h"}, {"shutdown", "1h"}});
  const Host& host = start_host();
  run_one("Probe", held_job);
  host.process().signal(SIGINT);
  host.wait_for("stopping");

  host.process().signal(SIGINT);

  EXPECT_TRUE(exits(host.process().wait(), 0));
  EXPECT_TRUE(has_fields(queue(), {{"waiting", 1}, {"running", 0}, {"failed", 0}}));
}

TEST_F(Leases, HostsStoppedUnderLoadRepeatNothing) {
  configure({{"lease", "1h"}, {"log", {{"level", "warn"}}}});
  enqueue_all("Tally", numbers(20'000));

  for (int stops = 0; stops < 3; ++stops) {
    const size_t before = probe().tally().size();
    if (before == 20'000) break;
    const Host& host = launch_host();
    probe().wait_for_tally(before + 1);
    EXPECT_TRUE(exits(host.stop(), 0));
  }
  launch_host();

  wait_for_queue({{"done", 20'000}, {"waiting", 0}, {"running", 0}});
  EXPECT_TRUE(same_jobs(probe().tally(), numbers(20'000)));
}

TEST_F(Leases, AKilledHostsWorkersExitAndItsJobsAreRecoveredUncharged) {
  const Host& host = start_host();
  enqueue_all("Probe", {held_job, held_job});
  const json worker = probe().wait_for_runs(2).back().at("worker_pid");

  host.kill();

  wait_until("the worker process exits", [&] { return !is_alive(worker); });
  probe().open_gate("release");
  start_host();
  wait_for_queue({{"done", 2}, {"failed", 0}, {"waiting", 0}, {"running", 0}});
  for (const json& run : probe().runs()) EXPECT_EQ(run.at("attempt"), 1);
}

TEST_F(Leases, AJobUnderWhichFiveHostsHaveDiedFails) {
  enqueue("Probe", held_job);
  for (size_t deaths = 0; deaths < 5; ++deaths) {
    const Host& host = launch_host();
    probe().wait_for_runs(deaths + 1);
    host.kill();
  }

  start_host();

  EXPECT_TRUE(mentions(wait_for_failed(1).front().at("error"), {"host", "5"}));
  EXPECT_EQ(probe().runs().size(), 5);
}

TEST_F(Leases, AJobUnderWhichTwoHostsHaveDiedRunsAlone) {
  use_firm_lease();
  enqueue("Probe", held_job);
  for (size_t deaths = 0; deaths < 2; ++deaths) {
    const Host& host = launch_host();
    probe().wait_for_runs(deaths + 1);
    host.kill();
  }

  start_host();

  const json suspect = probe().wait_for_runs(3).back();
  EXPECT_NE(run_one().at("worker_pid"), suspect.at("worker_pid"));
  probe().open_gate("release");
  wait_for_queue({{"done", 2}, {"failed", 0}});
}

TEST_F(Leases, AHostKilledUnderLoadLosesNothing) {
  configure({{"log", {{"level", "warn"}}}});
  const std::vector<std::string> sent = numbers(20'000);
  Arguments push{"RPUSH", "{jobdock}:inbox"};
  for (const std::string& data : sent)
    push.push_back(R"({"job": "Tally", "queue": "work", "data": )" + data + "}");
  redis().call(push);
  const Host& host = launch_host();
  probe().wait_for_tally(1);

  host.kill();
  launch_host();

  wait_for_queue({{"done", sent.size()}, {"failed", 0}, {"waiting", 0}, {"running", 0}});
  const std::vector<std::string> tally = probe().tally();
  const std::set<std::string> ran(tally.begin(), tally.end());  // a kill may repeat a job
  EXPECT_TRUE(same_jobs({ran.begin(), ran.end()}, sent));
}

TEST_F(Leases, AHostCutOffFromRedisEndsItsWorkersAndLaterWorksAgain) {
  TcpProxy network(redis().address());
  configure({{"redis", "redis://" + network.address()}});
  start_host();
  enqueue("Probe", held_job);
  const json worker = probe().wait_for_runs(1).front().at("worker_pid");

  network.take_down();

  wait_until("the worker process exits", [&] { return !is_alive(worker); });
  probe().open_gate("release");
  network.bring_back();
  wait_for_queue({{"done", 1}, {"failed", 0}, {"waiting", 0}, {"running", 0}});
}

// The parameter is the outcome that the frozen host has to report when it wakes.
class FrozenHost : public Leases, public testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(Reporting, FrozenHost, testing::Values("done", "fail"),
                         [](const auto& outcome) { return outcome.param; });

TEST_P(FrozenHost, IsRefusedAndLeavesTheNewRunUntouched) {
  const Host& frozen = start_host();
  enqueue("Probe", json{{"gate", "release"}, {"until", "release"}, {"do", GetParam()}}.dump());
  const json first_run = probe().wait_for_runs(1).front();
  configure({{"lease", "1m"}});
  const Host& successor = start_host();

  frozen.process().freeze();
  probe().let_through(first_run);
  const json second_run = probe().wait_for_runs(2).back();
  frozen.process().signal(SIGCONT);

  frozen.wait_for_words({"lease", "lost"});
  EXPECT_TRUE(exits(frozen.stop(), 0));
  EXPECT_FALSE(mentions(frozen.log(), {"job done"}) || mentions(frozen.log(), {"job failed"}));
  EXPECT_TRUE(has_fields(second_run, {{"host_pid", successor.process().pid()}, {"attempt", 1}}));
  EXPECT_TRUE(has_fields(queue(), {{"running", 1}, {"waiting", 0}, {"done", 0}, {"failed", 0}}));
  probe().open_gate("release");
  wait_for_queue({{"done", 1}, {"failed", 0}, {"running", 0}});
  EXPECT_EQ(probe().runs().size(), 2);
  EXPECT_EQ(cli_json({"failed", "list"}), json::array());
}

// A wall clock that is `offset` off. The dynamic loader fills in $LIB.
Environment clock_off_by(const std::string& offset) {
  return {{"LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1"},
          {"FAKETIME", offset},
          {"FAKETIME_DONT_FAKE_MONOTONIC", "1"}};
}

TEST_F(Leases, AndDelaysGoByRedisWhateverAHostsOrProducersClockSays) {
  const Exit date = run({.arguments = {"date", "+%s"}, .environment = clock_off_by("+5m")});
  ASSERT_GT(date.json(), time(nullptr) + 200) << "is faketime installed? " << date;
  use_firm_lease();
  start_host({}, clock_off_by("-5m"));
  enqueue("Probe", held_job);
  probe().wait_for_runs(1);
  start_host({}, clock_off_by("+5m"));

  const auto sent = std::chrono::steady_clock::now();
  for (const std::string offset : {"-5m", "+5m"}) {
    Command producer = command({"enqueue", "Tally", "1", "--queue", "work", "--delay", "3s"});
    producer.environment = clock_off_by(offset);
    EXPECT_TRUE(exits(run(producer), 0));
  }

  probe().wait_for_tally(1);
  EXPECT_GE(std::chrono::steady_clock::now() - sent, 3s);
  probe().open_gate("release");
  wait_for_queue({{"done", 3}, {"delayed", 0}, {"running", 0}});
  EXPECT_EQ(probe().runs().size(), 1);
}

}  // namespace
}  // namespace jobdock::test
