// A Redis that is down, read-only, full, badly configured or very busy, and the host's private one.
#include <algorithm>
#include <csignal>
#include <jobdock/client.hpp>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "support/sanitizers.hpp"
#include "support/tcp_proxy.hpp"
#include "system/largest_script.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

constexpr const char* ping_message = R"({"event": "Ping", "data": {}})";

class Redis : public Deployment {
 protected:
  Redis() : Deployment(RedisServer::durable()) {}

  // Every way in that can answer refuses, and gives the reason.
  void expect_producers_refused(const Host& host, const Words& reason) const {
    EXPECT_TRUE(exits(cli({"emit", "Ping", "{}"}), 1, reason));
    EXPECT_TRUE(exits(cli({"enqueue", "Probe", "-", "--queue", "work"}, "1\n2\n"), 1, reason));
    EXPECT_TRUE(is_problem(host.post("/v1/events", ping_message), 503, reason));
  }

  static void wait_for_readyz(const Host& host, int status) {
    wait_until_equal(
        "the status of /readyz", [&] { return host.get("/readyz").status; }, status);
  }
};

TEST_F(Redis, AHostWaitsForItAtStartAndSaysSo) {
  redis().stop();
  const Host& host = launch_host();

  host.wait_for_words({"redis", redis().address(), "refused"});
  EXPECT_EQ(host.get("/healthz").status, 200);
  EXPECT_EQ(host.get("/readyz").status, 503);
  redis().start();

  wait_for_readyz(host, 200);
  EXPECT_EQ(host.post("/v1/events", ping_message).status, 202);
  wait_for_queue({{"done", 1}});
}

TEST_F(Redis, AHostThatWaitsForItCanBeStopped) {
  redis().stop();
  const Host& host = launch_host();
  host.wait_for_words({"redis", "refused"});

  EXPECT_TRUE(exits(host.stop(), 0));
}

TEST_F(Redis, AnOutageRefusesProducersAndLosesNoResult) {
  const Host& host = start_host();
  enqueue("Probe", R"({"gate": "closed"})");
  const json run = probe().wait_for_runs(1).front();

  redis().stop();
  probe().let_through(run);

  expect_producers_refused(host, {"redis", redis().address()});
  wait_for_readyz(host, 503);
  redis().start();
  wait_for_readyz(host, 200);
  push_to_inbox(ping_message);
  wait_for_queue({{"done", 2}, {"waiting", 0}, {"running", 0}});
  EXPECT_EQ(probe().runs().size(), 2);
}

TEST_F(Redis, AHostCarriesOnAfterItHasLostEverything) {
  const Host& host = start_host();
  enqueue("Tally", "1");
  wait_for_queue({{"done", 1}});

  redis().call({"FLUSHALL"});
  redis().call({"SCRIPT", "FLUSH"});

  push_to_inbox(ping_message);
  wait_until_equal(
      "the answer to an event", [&] { return host.post("/v1/events", ping_message).status; }, 202);
  wait_for_queue({{"done", 2}, {"waiting", 0}, {"running", 0}});
}

TEST_F(Redis, ConnectionsCutUnderLoadLoseAndRepeatNothing) {
  const std::vector<std::string> sent = numbers(10'000);
  enqueue_all("Tally", sent);
  TcpProxy network(redis().address());
  configure({{"redis", "redis://" + network.address()}, {"log", {{"level", "warn"}}}});
  launch_host();

  for (size_t progress = 1; progress < sent.size(); progress += 2000) {
    probe().wait_for_tally(progress);
    network.cut();
  }

  wait_for_queue({{"done", sent.size()}, {"waiting", 0}, {"running", 0}});
  EXPECT_TRUE(same_jobs(probe().tally(), sent));
}

TEST_F(Redis, AfterAFailoverTheHostReconnectsAndDeliversItsPendingResult) {
  TcpProxy primary_address(redis().address());
  const RedisServer standby;
  redis().call({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
  const auto follow = [](const RedisServer& replica, const RedisServer& primary) {
    replica.call({"REPLICAOF", "127.0.0.1", primary.address().substr(primary.address().find(':') + 1)});
  };
  configure({{"redis", "redis://" + primary_address.address()}});
  const Host& host = start_host();
  enqueue("Probe", R"({"gate": "closed"})");
  const json run = probe().wait_for_runs(1).front();
  follow(standby, redis());
  wait_until("the standby has the data", [&] { return standby.call({"ROLE"}).at(3) == "connected"; });

  standby.call({"REPLICAOF", "NO", "ONE"});
  follow(redis(), standby);
  probe().let_through(run);

  host.wait_for_words({"READONLY"});
  expect_producers_refused(host, {"READONLY"});
  primary_address.redirect(standby.address());
  wait_for_queue({{"done", 1}, {"waiting", 0}, {"running", 0}});
  EXPECT_EQ(probe().runs().size(), 1);
  EXPECT_EQ(host.post("/v1/events", ping_message).status, 202);
}

TEST_F(Redis, AnUnblockedFetchIsLoggedAndResumed) {
  const Host& host = start_host();

  wait_until("a blocked fetch has been ended", [&] {
    const std::string clients = redis().call({"CLIENT", "LIST"});
    for (const std::string& client : lines_of(clients)) {
      if (!mentions(client, {"cmd=blmove"})) continue;
      const std::string id = client.substr(3, client.find(' ') - 3);  // "id=7 addr=..."
      if (redis().call({"CLIENT", "UNBLOCK", id, "ERROR"}) == 1) return true;
    }
    return false;
  });

  host.wait_for_words({"UNBLOCKED"});
  push_to_inbox(ping_message);
  wait_for_queue({{"done", 1}});
}

TEST_F(Redis, WhenFullItRefusesProducersWhileAHostDrainsTheBacklog) {
  configure_events(R"({"jobs": {"Probe": {"backoff": "1ms"}}})"_json);
  enqueue_all("Tally", numbers(500));
  enqueue_all("Probe", {R"({"do": ["retry", "done"]})", R"({"do": "fail"})"});
  push_to_inbox(ping_message);
  redis().call({"CONFIG", "SET", "maxmemory", "1"});

  const Host& host = start_host();

  expect_producers_refused(host, {"memory"});
  wait_for_queue({{"done", 502}, {"failed", 1}, {"waiting", 0}, {"delayed", 0}, {"running", 0}});
  wait_for_failed(1);
  redis().call({"CONFIG", "SET", "maxmemory", "0"});
  push_to_inbox(ping_message);
  wait_for_queue({{"done", 503}, {"waiting", 0}, {"running", 0}});
  EXPECT_TRUE(same_jobs(probe().tally(), numbers(500)));
}

TEST_F(Redis, AnEvictionPolicyGetsAWarningThatNamesIt) {
  EXPECT_FALSE(mentions(start_host().stop().err, {"maxmemory-policy"}));

  for (const std::string policy : {"allkeys-lru", "volatile-lru"}) {
    redis().call({"CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", policy});
    start_host().wait_for_words({"warn", "maxmemory-policy", policy});
  }
}

TEST_F(Redis, NoPersistenceGetsAWarningThatNamesTheSetting) {
  redis().call({"CONFIG", "SET", "appendonly", "no"});

  start_host().wait_for_words({"warn", "appendonly"});
}

TEST_F(Redis, OneThatHidesItsSettingsIsUsable) {
  const RedisServer hosted({"--rename-command", "CONFIG", "", "--rename-command", "INFO", ""});
  configure({{"redis", hosted.url()}});
  start_host();

  emit("Ping", "{}");

  wait_for_queue({{"done", 1}});
}

TEST_F(Redis, OneOnAUnixSocketIsUsable) {
  const RedisServer local({"--unixsocket", folder() / "redis.sock"});
  configure({{"redis", "unix:../redis.sock"}});
  start_host();

  emit("Ping", "{}");

  wait_for_queue({{"done", 1}});
  EXPECT_GT(local.call({"DBSIZE"}), 0);
}

TEST_F(Redis, AHundredThousandJobsThatFallDueAtOnceMoveInSmallSteps) {
  configure({{"log", {{"level", "warn"}}}});
  redis().call({"CONFIG", "SET", "appendfsync", "no"});
  const std::vector<std::string> sent = numbers(scaled(100'000));
  enqueue_all("Tally", sent, {"--delay", "1ms"});
  const size_t enqueued = redis().journal().size();

  launch_host();

  probe().wait_for_tally(sent.size());
  wait_for_queue({{"done", sent.size()}, {"delayed", 0}, {"waiting", 0}, {"running", 0}});
  EXPECT_TRUE(same_jobs(probe().tally(), sent));
  const std::string journal = redis().journal().substr(enqueued);
  EXPECT_LT(largest_script_in(journal), journal.size() / sent.size() * 2000) << "the bytes of 2,000 jobs";
}

namespace fs = std::filesystem;

class PrivateRedis : public Deployment {
 protected:
  PrivateRedis() {
    redis().stop();
    configure({{"redis", "private"}, {"lease", "1s"}});
  }

  fs::path socket() const { return folder() / "var/redis/redis.sock"; }

  json setting(const std::string& name) const {
    return RedisClient(socket()).call({"CONFIG", "GET", name}).at(1);
  }

  pid_t server_pid() const {
    const std::string info = RedisClient(socket()).call({"INFO", "server"});
    const std::string field = "process_id:";
    return std::stoi(info.substr(info.find(field) + field.size()));
  }
};

TEST_F(PrivateRedis, ServesEveryWayIn) {
  const Host& host = start_host();

  emit("Ping", "{}");
  host.post("/v1/events", R"({"event": "Ping", "data": {}})");
  RedisClient(socket()).call({"RPUSH", "{jobdock}:inbox", R"({"event": "Ping", "data": {}})"});
  Client("unix:" + socket().string()).emit("Ping", "{}");

  wait_for_queue({{"done", 4}});
}

TEST_F(PrivateRedis, IsDurableAndReachableByNoOtherUser) {
  create_directories(socket().parent_path());
  permissions(socket().parent_path(), fs::perms::all);

  start_host();

  EXPECT_EQ(setting("appendonly"), "yes");
  EXPECT_EQ(setting("maxmemory-policy"), "noeviction");
  EXPECT_EQ(setting("port"), "0");
  EXPECT_EQ(status(socket().parent_path()).permissions(), fs::perms::owner_all);
}

TEST_F(PrivateRedis, StopsWithTheHostAndKeepsItsJobs) {
  const Host& host = start_host();
  const pid_t server = server_pid();
  enqueue("Spare", "{}");
  enqueue("Probe", "{}", {"--delay", "1h"});

  EXPECT_TRUE(exits(host.stop(), 0));

  EXPECT_FALSE(is_alive(server));
  install_plugin("spare");
  start_host();
  wait_for_queue({{"done", 1}, {"delayed", 1}});
}

TEST_F(PrivateRedis, OutlivesCtrlCUntilTheHostHasDrained) {
  configure({{"lease", "1m"}});
  const Host& host = start_host();
  enqueue("Probe", R"({"gate": "release"})");
  probe().wait_for_runs(1);

  killpg(host.process().pid(), SIGINT);
  host.wait_for_words({"stopping"});
  probe().open_gate("release");

  EXPECT_TRUE(exits(host.process().wait(), 0, {"job done"}));
}

TEST_F(PrivateRedis, EndsWithAKilledHostAndLosesNothing) {
  const Host& host = start_host();
  const pid_t server = server_pid();
  enqueue_all("Probe", std::vector<std::string>(10, R"({"gate": "release"})"));
  probe().wait_for_runs(4);

  host.kill();

  probe().open_gate("release");
  start_host();
  wait_for_queue({{"done", 10}, {"waiting", 0}, {"running", 0}});
  EXPECT_FALSE(is_alive(server));
}

TEST_F(PrivateRedis, IsStartedAgainAfterACrash) {
  const Host& host = start_host();
  enqueue("Probe", "{}", {"--delay", "1h"});

  kill(server_pid(), SIGKILL);

  host.wait_for_words({"redis", "SIGKILL"});
  wait_until("Redis is back", [&] { return cli({"queue", "list"}).code == 0; });
  enqueue("Probe", "{}");
  wait_for_queue({{"done", 1}, {"delayed", 1}});
}

TEST_F(PrivateRedis, WorksUnderAPathTooLongForASocketAddress) {
  configure({{"data", "../" + std::string(150, 'd') + "/数据 \"folder\""}});
  start_host();

  emit("Ping", R"({"do": "fail"})");

  EXPECT_EQ(wait_for_failed(1).front().at("event"), "Ping");
}

TEST_F(PrivateRedis, IsNotStartedTwiceOnOneFolder) {
  start_host();
  const pid_t server = server_pid();

  EXPECT_TRUE(exits(launch_host().process().wait(), 1, {"another", "host"}));

  EXPECT_EQ(server_pid(), server);
  emit("Ping", "{}");
  wait_for_queue({{"done", 1}});
}

TEST_F(PrivateRedis, WithoutAHostCommandsSayToStartOne) {
  EXPECT_TRUE(exits(cli({"emit", "Ping", "{}"}), 1, {"private", "jobdock run"}));
}

TEST_F(PrivateRedis, AMissingRedisServerIsNamed) {
  Command host = command({"run"});
  host.environment = {{"PATH", folder().path()}};

  EXPECT_TRUE(exits(run(host), 1, {"redis-server", "install"}));
}

}  // namespace
}  // namespace jobdock::test
