// What can stop a host's queues while the host lives on: they go on, or it says why not and lets its jobs go.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "support/sanitizers.hpp"
#include "wrapped_hosts.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

constexpr const char* gated_job = R"({"gate": "release"})";

// A host whose log goes to a pipe that is read only when the test says so.
class StalledLog : public WrappedHosts {
 protected:
  // Their lines are more than a host keeps waiting.
  static constexpr size_t flood = 60'000;

  StalledLog() : reader_(open_pipe()), host_(launch_in_shell(R"(exec "$@" 2>log)")) {
    wait_until("the host has a lease", [&] { return cli_json({"host", "list"}).size() == 1; });
  }
  ~StalledLog() override { close(reader_); }

  const Host& host() const { return host_; }

  HttpReply get(const std::string& target) const {
    return send_http(cli_json({"host", "list"}).at(0).at("url"), {"GET", target});
  }

  const std::string& read_log() {
    std::array<char, 65536> block{};
    for (ssize_t size = 0; (size = read(reader_, block.data(), block.size())) > 0;)
      log_.append(block.data(), size);
    return log_;
  }

 private:
  int open_pipe() const {
    mkfifo((folder() / "log").c_str(), 0600);
    const int reader = open((folder() / "log").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    fcntl(reader, F_SETPIPE_SZ, 1 << 18);
    return reader;
  }

  int reader_;
  const Host& host_;
  std::string log_;
};

TEST_F(StalledLog, HoldsUpNeitherJobsNorAStop) {
  enqueue_all("Tally", numbers(3000));

  wait_for_queue({{"done", 3000}});
  EXPECT_EQ(get("/readyz").status, 200);
  EXPECT_TRUE(exits(host().stop(), 0));
}

TEST_F(StalledLog, CountsEachLineThatItDrops) {
  enqueue_all("Tally", numbers(flood));
  wait_for_queue({{"done", flood}});

  wait_until("the log tells of its gap",
             [&] { return read_log().find("were dropped") != std::string::npos; });
  const std::string metrics = get("/metrics").body;
  host().process().signal(SIGTERM);
  wait_until("the host has ended", [&] { return read_log(), !host().process().running(); });

  size_t written = 0;
  size_t dropped = 0;
  for (const std::string& line : lines_of(read_log())) {
    if (line.find("were dropped") != std::string::npos)
      dropped += json::parse(line).at("lines").get<size_t>();
    if (line.find(R"("job done")") != std::string::npos) ++written;
  }
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(written + dropped, flood);
  EXPECT_TRUE(mentions(metrics, {"\njobdock_log_lines_dropped_total " + std::to_string(dropped) + "\n"}));
}

class Stalls : public WrappedHosts {
 protected:
  // With one try, a job that was charged for its host's trouble would fail.
  Stalls() { configure_events(R"({"jobs": {"Probe": {"tries": 1}, "Tally": {"tries": 1}}})"_json); }

  // Changes the soft limit, and returns the one before.
  static rlim_t limit(const Host& host, __rlimit_resource resource, rlim_t value) {
    rlimit before{};
    prlimit(host.process().pid(), resource, nullptr, &before);
    const rlimit after{std::min(value, before.rlim_max), before.rlim_max};
    EXPECT_EQ(prlimit(host.process().pid(), resource, &after, nullptr), 0);
    return before.rlim_cur;
  }
};

// The parameter is how a shell starts the host.
class OddParent : public Stalls, public testing::WithParamInterface<std::pair<const char*, const char*>> {};

INSTANTIATE_TEST_SUITE_P(That, OddParent,
                         testing::Values(std::pair{"LogsToAFullDisk", R"(exec "$@" 2>/dev/full)"},
                                         std::pair{
                                             "LimitsTheLogsSize",
                                             R"(truncate -s 20M log; ulimit -f 16000; exec "$@" 2>>log)"},
                                         std::pair{"ClosesTheStreams", R"(exec "$@" <&- >&- 2>&-)"},
                                         std::pair{"IgnoresSignals", R"(trap '' CHLD INT TERM; exec "$@")"}),
                         [](const auto& way) { return way.param.first; });

TEST_P(OddParent, StillHasJobsRunAndCrashesNoticed) {
  const Host& host = launch_in_shell(GetParam().second);

  enqueue_all("Probe", {"1", R"({"do": "segfault"})", "2"});

  wait_for_queue({{"done", 2}, {"failed", 1}});
  EXPECT_TRUE(mentions(wait_for_failed(1).front().at("error"), {"SIGSEGV"}));
  EXPECT_TRUE(exits(host.stop(), 0));
}

TEST_F(Stalls, TooManyQueuesForTheDescriptorLimitNameItAndTheOthersRun) {
  if (needs_spare_descriptors) GTEST_SKIP() << "UBSan cannot work without a free descriptor";
  json bindings;
  for (const std::string& number : numbers(100)) {
    bindings["queues"]["q" + number] = json::object();
    bindings["events"]["Wide"]["listeners"]["L" + number] = {{"job", "Tally"}, {"queue", "q" + number}};
  }
  configure_events(bindings);
  const Host& host = launch_under({"prlimit", "--nofile=768"});
  host.wait_for("ready");

  emit("Wide", "1");

  wait_until_unready(host, {"768", "descriptors", "ulimit -n"});
  probe().wait_for_tally(30);
  wait_until("`host list` has the cause", [&] {
    return exits(cli({"host", "list"}), 0, {"768", "descriptors"});
  });
  start_host();
  EXPECT_EQ(probe().wait_for_tally(100).size(), 100);
}

TEST_F(Stalls, AHostThatRunsOutOfDescriptorsIsUnreadyUntilItHasThemAgain) {
  if (needs_spare_descriptors) GTEST_SKIP() << "UBSan cannot work without a free descriptor";
  const Host& host = start_host();
  const pid_t worker = run_one().at("worker_pid");
  wait_for_queue({{"done", 1}});

  const rlim_t before = limit(host, RLIMIT_NOFILE, host.process().usage().descriptors + 8);
  kill(worker, SIGKILL);
  wait_until_unready(host, {"work", "descriptors"});
  enqueue("Tally", "1");
  limit(host, RLIMIT_NOFILE, before);

  wait_for_queue({{"done", 2}, {"failed", 0}});
  wait_until_ready(host);
}

TEST_F(Stalls, AHostThatRunsOutOfMemoryLivesAndLosesNoJob) {
  if (sanitized) GTEST_SKIP() << "a sanitizer cannot work within a limit on memory";
  const Host& host = start_host();
  cli_json({"queue", "pause", "work"});
  enqueue_all("Tally", std::vector(10, json(std::string(900'000, 'x')).dump()));

  const rlim_t before = limit(host, RLIMIT_DATA, 1);
  cli_json({"queue", "resume", "work"});
  host.wait_for_words({"work", "is waiting"});
  limit(host, RLIMIT_DATA, before);

  wait_for_queue({{"done", 10}, {"failed", 0}});
  wait_until_ready(host);
}

TEST_F(Stalls, AHostThatCannotCopyItsPluginsSaysSoAndStartsOnceItCan) {
  const std::string half = std::to_string(file_size(built_plugin("probe")) / 2);
  const Host& host = launch_under({"prlimit", "--fsize=" + half + ":"});
  enqueue("Tally", "1");

  wait_until_unready(host, {"probe", "cannot write"});
  limit(host, RLIMIT_FSIZE, RLIM_INFINITY);

  wait_for_queue({{"done", 1}});
  wait_until_ready(host);
}

TEST_F(Stalls, APluginThatNoLongerStartsMakesTheHostUnreadyMeanwhile) {
  configure_events(R"({"jobs": {"Probe": {"settings": {"crash_while": "broken"}}}})"_json);
  const Host& host = start_host();
  const pid_t worker = run_one().at("worker_pid");
  wait_for_queue({{"done", 1}});

  probe().open_gate("broken");
  kill(worker, SIGKILL);
  wait_until_unready(host, {"work", "probe"});
  probe().close_gate("broken");

  wait_until_ready(host);
}

TEST_F(Stalls, AJobThatMustRunAloneAndGetsNoProcessIsNotHeldUnseen) {
  configure_events(R"({"jobs": {"Probe": {"settings": {"crash_while": "broken"}}}})"_json);
  const Host& host = start_host();
  cli_json({"queue", "pause", "work"});
  enqueue("Tally", "1");
  // Its eighth byte counts the hosts that have died with it.
  redis().call(
      {"EVAL",
       R"(local job = redis.call('LPOP', KEYS[1]); redis.call('RPUSH', KEYS[1], job:sub(1, 7) .. '\2' .. job:sub(9)))",
       "1", "{jobdock}:waiting:work"});

  probe().open_gate("broken");
  cli_json({"queue", "resume", "work"});

  wait_until_unready(host, {"work", "probe"});
  wait_for_queue({{"waiting", 1}, {"running", 0}});
  probe().close_gate("broken");
  wait_for_queue({{"done", 1}});
  wait_until_ready(host);
}

// The parameter is an ACL rule that stops a queue, and not the heartbeat.
class CutOff : public Stalls, public testing::WithParamInterface<std::pair<const char*, const char*>> {};

INSTANTIATE_TEST_SUITE_P(From, CutOff,
                         testing::Values(std::pair{"ItsChannel", "resetchannels"},
                                         std::pair{"Claiming", "-hmget"}),
                         [](const auto& way) { return way.param.first; });

TEST_P(CutOff, AQueueGivesItsJobsUp) {
  redis().call({"ACL", "SETUSER", "first", "on", ">secret", "~*", "&*", "+@all"});
  configure({{"lease", "2s"}, {"redis", "redis://first:secret@" + redis().address()}});
  const Host& first = start_host();
  const pid_t worker = run_one("Probe", gated_job).at("worker_pid");
  configure({{"redis", redis().url()}});
  const Host& second = start_host();

  redis().call({"ACL", "SETUSER", "first", GetParam().second});
  redis().call({"PUBLISH", "{jobdock}:bell:work", ""});

  const json again = probe().wait_for_runs(2).back();
  EXPECT_FALSE(is_alive(worker));
  EXPECT_TRUE(has_fields(again, {{"host_pid", second.process().pid()}, {"attempt", 1}}));
  wait_until_unready(first, {"work", "is waiting for Redis"});
  redis().call({"ACL", "SETUSER", "first", "allchannels", "+@all"});
  wait_until_ready(first);
  probe().open_gate("release");
  wait_for_queue({{"done", 1}, {"failed", 0}, {"running", 0}});
}

TEST_F(Stalls, AClaimThatGotNoAnswerDoesNotHoldUpAStop) {
  redis().call({"ACL", "SETUSER", "first", "on", ">secret", "~*", "&*", "+@all"});
  configure({{"shutdown", "1h"}, {"redis", "redis://first:secret@" + redis().address()}});
  const Host& host = start_host();
  redis().call({"ACL", "SETUSER", "first", "-evalsha", "-eval"});
  redis().call({"PUBLISH", "{jobdock}:bell:work", ""});
  host.wait_for_words({"work", "is waiting"});

  EXPECT_TRUE(exits(host.stop(), 0));
}

TEST_F(Stalls, AQueueWhoseChannelIsRefusedStopsNoOther) {
  json bindings;
  for (const std::string& number : numbers(6)) bindings["queues"]["q" + number] = json::object();
  configure_events(bindings);
  redis().call({"ACL", "SETUSER", "first", "on", ">secret", "~*", "&*", "+@all"});
  configure({{"redis", "redis://first:secret@" + redis().address()}});
  const Host& host = start_host();

  redis().call({"ACL", "SETUSER", "first", "resetchannels", "&{jobdock}:bell:work"});

  for (const std::string& number : numbers(6)) host.wait_for_words({"q" + number, "NOPERM"});
  run_one();
  for (const std::string& line : lines_of(host.log()))
    EXPECT_FALSE(mentions(line, {R"(\"work\")", "NOPERM"}));
}

TEST_F(Stalls, ATimeoutIsKeptWhileRedisGivesNoAnswer) {
  configure({{"lease", "1h"}});
  configure_events(R"({"jobs": {"Probe": {"timeout": "1s"}}})"_json);
  const Host& host = start_host();
  const pid_t worker = run_one("Probe", R"({"do": "hang"})").at("worker_pid");

  // The notification makes the pool ask, and a script is a write.
  RedisClient client(redis().address());
  client.call({"MULTI"});
  client.call({"PUBLISH", "{jobdock}:bell:work", ""});
  client.call({"CLIENT", "PAUSE", "60000", "WRITE"});
  client.call({"EXEC"});

  wait_until("the worker process is killed", [&] { return !is_alive(worker); });
  EXPECT_FALSE(mentions(host.log(), {"is waiting"})) << "the pool has waited for its call to time out";
  client.call({"CLIENT", "UNPAUSE"});
  wait_for_queue({{"failed", 1}, {"running", 0}});
}

TEST_F(Stalls, ALostLeaseEndsItsWorkerThoughNothingElseWakesThePool) {
  configure({{"lease", "1h"}});
  configure_events(R"({"queues": {"work": {"workers": 1}}})"_json);
  const Host& host = start_host();
  const pid_t worker = run_one("Probe", gated_job).at("worker_pid");
  enqueue("Tally", "1");
  const std::string lease = host.wait_for("ready").front().at("lease");

  redis().call({"DEL", "{jobdock}:lease:" + lease});

  host.wait_for_words({"lease", "lost"});
  // Sooner than the pool would ask Redis by itself, which is 5 s after it last did.
  wait_until(
      "the worker process is killed", [&] { return !is_alive(worker); }, std::chrono::seconds(3));
  EXPECT_TRUE(mentions(host.wait_for_words({"job interrupted"}), {"Probe", "lease"}));
}

}  // namespace
}  // namespace jobdock::test
