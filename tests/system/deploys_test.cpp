// Deploys as they are really done: release folders, plugins with libraries, renamed queues and restarts.
#include <atomic>
#include <csignal>
#include <functional>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// Each release is a copy of etc beside it, behind the link "current".
class ReleaseFolders : public Deployment {
 protected:
  void release(const std::string& name) const {
    install_plugin("probe", name);
    copy(etc(), folder() / name, fs::copy_options::recursive);
    fs::create_directory_symlink(name, folder() / "next");
    rename(folder() / "next", current());
  }

  fs::path current() const { return folder() / "current"; }
  Exit reload() const { return cli({"reload", "--config", current()}); }

  // Returns the next run, which is in a new process.
  json crash_the_worker() const {
    const pid_t worker = run_one().at("worker_pid");
    wait_for_queue({{"running", 0}});
    kill(worker, SIGKILL);
    wait_until("the worker process has ended", [&] { return !is_alive(worker); });
    return run_one();
  }

  static fs::path directory_of(const json& run) {
    return fs::read_symlink("/proc/" + run.at("worker_pid").dump() + "/cwd");
  }
};

TEST_F(ReleaseFolders, AreFollowedByEachReloadAndMayThenBeDeleted) {
  release("1.0.0");
  const Host& host = start_host({"--config", current()});

  release("2.0.0");
  EXPECT_TRUE(exits(reload(), 0, {"2.0.0"}));
  remove_all(folder() / "1.0.0");

  const json run = crash_the_worker();
  EXPECT_EQ(run.at("version"), "2.0.0");
  EXPECT_EQ(directory_of(run), folder() / "2.0.0");
  EXPECT_EQ(host.get("/readyz").status, 200);
  release("3.0.0");
  EXPECT_TRUE(exits(reload(), 0, {"3.0.0"}));
}

TEST_F(ReleaseFolders, MoveEvenAPluginThatHasNotChanged) {
  release("1.0.0");
  start_host({"--config", current()});
  copy(folder() / "1.0.0", folder() / "again", fs::copy_options::recursive);
  remove(current());
  fs::create_directory_symlink("again", current());

  EXPECT_TRUE(exits(reload(), 0));

  EXPECT_EQ(directory_of(run_one()), folder() / "again");
}

TEST_F(ReleaseFolders, MayBeDeletedBeforeTheReloadWithTheProgramsAndTheDataInThem) {
  configure({{"data", "var"}});
  release("1.0.0");
  for (const char* program : {"jobdock", "jobdock-worker"}) copy(build_folder() / "bin" / program, current());
  const Host host({.arguments = {current() / "jobdock", "run", "--config", current()}});
  host.wait_for("ready");

  release("2.0.0");
  remove_all(folder() / "1.0.0");

  EXPECT_EQ(crash_the_worker().at("version"), "1.0.0");
  EXPECT_TRUE(exits(reload(), 0, {"2.0.0", "another data folder"}));
  EXPECT_EQ(run_one().at("version"), "2.0.0");
}

// The plugin needs ../lib/libtax.so, which needs librate.so beside it. Its job's result is the rate.
class OwnLibraries : public Deployment {
 protected:
  OwnLibraries() {
    build_rate(7);
    compile("lib/libtax.so", "int rate(void); int tax(void) { return rate(); }",
            {"-lrate", "-Wl,-rpath,$ORIGIN"});
    compile("plugins/tax.so", R"(
      #include <jobdock/abi.h>
      int tax(void);
      static void run(void* self, const jobdock_call* call) {
        const char digit = '0' + tax();
        call->finish(call, 0, JOBDOCK_DONE, (jobdock_text){&digit, 1}, 0);
      }
      const jobdock_plugin* jobdock_plugin_entry(void) {
        static const jobdock_handler handler = {.job = "Tax", .run = run};
        static const jobdock_plugin plugin = {JOBDOCK_ABI_VERSION, "1.0.0", &handler, 1, 0};
        return &plugin;
      })",
            {"-ltax", "-Wl,-rpath,$ORIGIN/../lib"});
    configure_events(R"({"events": {"Sold": {"listeners": {"Tax": {"job": "Tax", "queue": "work"}}}}})"_json);
  }

  void build_rate(int rate) const {
    compile("lib/librate.so", "int rate(void) { return " + std::to_string(rate) + "; }", {});
  }

  json rate_in_use() const {
    const std::string id = emit("Sold", "{}").at("id");
    json status;
    wait_until("the job is done", [&] {
      status = cli_json({"status", "Sold", id}).at("listeners").at("Tax");
      return status.at("state") == "done";
    });
    return status.at("result");
  }

 private:
  void compile(const std::string& file, const std::string& source, const Arguments& options) const {
    create_directories(etc() / "lib");
    Arguments arguments{"cc", "-shared", "-fPIC", "-xc", "-",
                        "-o", file,      "-Llib", "-I",  source_folder() / "sdk/include"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    EXPECT_TRUE(exits(run({.arguments = arguments, .input = source, .directory = etc()}), 0));
  }
};

TEST_F(OwnLibraries, LoadAlikeInATrialACheckAndAHostEvenBehindALink) {
  create_directories(etc() / "shipped");
  rename(etc() / "plugins/tax.so", etc() / "shipped/tax.so");
  fs::create_symlink("../shipped/tax.so", etc() / "plugins/tax.so");

  EXPECT_TRUE(exits(cli({"plugin", "try", etc() / "plugins/tax.so", "Tax", "{}"}), 0, {"7"}));
  EXPECT_TRUE(exits(cli({"check"}), 0, {"Tax"}));
  start_host();
  EXPECT_EQ(rate_in_use(), 7);
}

TEST_F(OwnLibraries, ArePartOfAVersionThroughAReloadARestartAndARollback) {
  const Host& host = start_host();

  build_rate(9);
  EXPECT_TRUE(exits(cli({"reload"}), 0, {"tax", "changed"}));
  EXPECT_EQ(rate_in_use(), 9);
  host.stop();
  remove_all(etc() / "lib");
  start_host();
  EXPECT_EQ(rate_in_use(), 9);
  cli_json({"plugin", "rollback", "tax"});
  EXPECT_EQ(rate_in_use(), 7);

  const auto copied_rates = [&] {
    return lines_of(run({.arguments = {"find", folder() / "var", "-name", "librate.so"}}).out).size();
  };
  wait_until_equal("the number of copies of the library", copied_rates, size_t{1});
}

TEST_F(OwnLibraries, ThatAreMissingAreNamed) {
  remove(etc() / "lib/librate.so");

  EXPECT_TRUE(exits(cli({"check"}), 2, {"tax", "librate.so"}));
}

class RemovedQueue : public Deployment {
 protected:
  void rename_queue(const std::string& from, const std::string& to) const {
    configure_events(
        {{"queues", {{from, nullptr}, {to, json::object()}}},
         {"events", {{"Ping", {{"listeners", {{"OnPing", {{"job", "Tally"}, {"queue", to}}}}}}}}}});
  }

  // Does what a producer with the old routes does in the moment between a reload's check and its end.
  void reload_while(const Host& host, const std::function<void()>& meanwhile) const {
    configure_events(R"({"jobs": {"Probe": {"settings": {"hang_while": "loading"}}}})"_json);
    probe().open_gate("loading");
    const size_t workers = host.process().children().size();
    const ChildProcess reload(command({"reload"}));
    wait_until("the host probes the plugin", [&] { return host.process().children().size() > workers; });
    meanwhile();
    probe().close_gate("loading");
    EXPECT_TRUE(exits(reload.wait(), 0));
  }
};

TEST_F(RemovedQueue, RunsTheJobsThatReachItDuringTheReloadEvenAfterARestart) {
  const Host& host = start_host();
  run_one();
  wait_for_queue({{"done", 1}});
  cli_json({"queue", "pause", "work"});
  rename_queue("work", "next");

  reload_while(host, [&] { enqueue_all("Tally", numbers(3)); });
  wait_until("Redis has the queue's config", [&] {
    return redis().call({"HLEN", "{jobdock}:removed"}) == 1;
  });
  host.stop();
  redis().call({"HDEL", "{jobdock}:queue:work", "paused"});
  start_host();

  EXPECT_TRUE(same_jobs(probe().wait_for_tally(3), numbers(3)));
  const auto served = [&] { return cli_json({"host", "list"}).at(0).at("queues"); };
  wait_until_equal("the queues that are served", served, R"({"next": {"workers": 4}})"_json);
  EXPECT_EQ(redis().call({"EXISTS", "{jobdock}:removed"}), 0);
}

TEST_F(RemovedQueue, StrandsNoJobOfASteadyFlowOnTwoHosts) {
  rename_queue("work", "q0");
  start_host();
  start_host();
  std::atomic<size_t> sent = 0;
  std::jthread producer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5)))
      push_to_inbox(json{{"event", "Ping"}, {"data", ++sent}}.dump());
  });

  for (int queue = 0; queue < 8; ++queue) {
    rename_queue("q" + std::to_string(queue), "q" + std::to_string(queue + 1));
    wait_until("a reload finds the old queue empty", [&] { return cli({"reload"}).code == 0; });
  }
  producer = {};

  EXPECT_TRUE(same_jobs(probe().wait_for_tally(sent), numbers(sent)));
}

TEST_F(RemovedQueue, ThatAHostStartsWithoutIsNamedIfItHoldsJobs) {
  enqueue("Tally", "1");
  rename_queue("work", "next");

  EXPECT_TRUE(mentions(start_host().wait_for_words({"no host", "serves"}), {"work", "queue move"}));
}

using Restart = Deployment;

TEST_F(Restart, KeepsWhatEachHandlerCanDoEvenFromARecordThatLacksIt) {
  configure_events(R"({"events": {"Ping": {"listeners": {"OnPing": {"shadow": true}}}},
                       "jobs": {"Bulk": {"batch": {"size": 2, "wait": "1h"}}}})"_json);
  const Host& first = start_host();
  install_plugin("probe", "2.0.0");
  cli_json({"reload"});
  first.stop();
  // As the first release wrote it.
  json lineup = json::parse(read_file(folder() / "var/plugins/lineup.json"));
  for (const char* version : {"active", "previous"}) {
    for (json& handler : lineup["plugins"]["probe"][version]["handlers"]) handler.erase("shadow");
  }
  write_file(folder() / "var/plugins/lineup.json", lineup.dump());

  start_host();

  emit("Ping", "{}");
  EXPECT_TRUE(has_fields(probe().wait_for_runs(1).back(), {{"shadow", true}, {"version", "2.0.0"}}));
  EXPECT_TRUE(exits(cli({"reload"}), 0));
  cli_json({"plugin", "rollback", "probe"});
  emit("Ping", "{}");
  EXPECT_TRUE(has_fields(probe().wait_for_runs(2).back(), {{"shadow", true}, {"version", "1.0.0"}}));
  enqueue_all("Bulk", numbers(2));
  wait_for_queue({{"done", 4}, {"discarded", 0}});
  EXPECT_EQ(probe().batches(), std::vector<Words>{numbers(2)});
}

TEST_F(Restart, OfRedisOnOlderRoutesGivesThoseOfTheLiveHostsBack) {
  configure({{"lease", "500ms"}});
  const Host& host = start_host();
  const json old = redis().call({"HMGET", "{jobdock}:routes", "revision", "text"});
  configure_events(R"({"events": {"Pong": {}}})"_json);
  wait_until("the host has reloaded", [&] { return cli({"reload"}).code == 0; });

  redis().call({"HSET", "{jobdock}:routes", "revision", old[0], "text", old[1]});

  wait_until("the new event is known again",
             [&] { return host.post("/v1/events", R"({"event": "Pong", "data": {}})").status == 202; });
}

}  // namespace
}  // namespace jobdock::test
