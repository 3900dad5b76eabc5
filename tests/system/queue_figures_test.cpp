// What the figures say of a backlog: whether it drains, what waits to retry, and where a job is.
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

class QueueFigures : public Deployment {
 protected:
  // The queue "work" comes first.
  static json rates(const Host& host) { return host.get("/v1/rates").json().at("queues").at(0); }

  // Jobs that come before the first sample count in no rate.
  const Host& start_sampled_host() {
    const Host& host = start_host();
    wait_until("the host has sampled", [&] { return !host.get("/v1/history").json().at("times").empty(); });
    return host;
  }

  // Returns once the monitoring's leader has ended so many more turns, which are a second apart.
  void wait_for_turns(int count) {
    const auto turn = [&] { return redis().call({"HGET", "{jobdock}:watch", "turn"}); };
    for (; count >= 0; --count) {
      const json last = turn();
      wait_until("the next turn begins", [&] { return turn() != last; });
    }
  }

  json listener(const std::string& id) const {
    return cli_json({"status", "Ping", id}).at("listeners").at("OnPing");
  }
};

TEST_F(QueueFigures, ABacklogDrainsThoughABurstAndFarOffJobsHaveJustArrived) {
  configure_events(R"({"queues": {"work": {"rate": "50/s"}}})"_json);
  const Host& host = start_sampled_host();
  enqueue_all("Tally", numbers(500));
  wait_for_turns(1);

  enqueue_all("Tally", numbers(3000));
  enqueue_all("Tally", numbers(3000), {"--delay", "1h"});
  wait_for_turns(4);

  const json work = rates(host);
  ASSERT_TRUE(work.at("drain_ms").is_number()) << work;
  EXPECT_EQ(work.at("trend"), "draining");
  EXPECT_LT(work.at("depth_rate"), 0);
  EXPECT_FALSE(mentions(cli({"top"}).out, {"not shrinking"}));
}

TEST_F(QueueFigures, ABacklogGrowsWhileDelayedJobsFallDueFasterThanTheyEnd) {
  configure_events(R"({"queues": {"work": {"rate": "10/s"}}})"_json);
  const Host& first = start_sampled_host();
  cli_json({"queue", "pause", "work"});
  enqueue_all("Tally", numbers(100));
  enqueue_all("Tally", numbers(3000), {"--delay", "1h"});
  wait_for_turns(1);
  first.stop();
  // As if they had been sent long ago, to fall due at 100 a second from now on.
  redis().call({"EVAL", R"(local now = redis.call('TIME')[1] * 1000
    for i, member in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do redis.call('ZADD', KEYS[1], now + 10 * i, member) end)",
                "1", "{jobdock}:delayed:work"});
  redis().call({"DEL", "{jobdock}:history:hour:work"});
  cli_json({"queue", "resume", "work"});

  const Host& host = start_host();
  wait_for_turns(2);

  const json work = rates(host);
  EXPECT_GT(work.at("rate_out"), work.at("rate_in"));
  EXPECT_TRUE(has_fields(work, {{"drain_ms", nullptr}, {"trend", "growing"}}));
  EXPECT_TRUE(exits(cli({"top"}), 0, {"not shrinking"}));
}

TEST_F(QueueFigures, APauseShowsAtOnceAndAResumeWithinThreeSamples) {
  configure_events(R"({"queues": {"work": {"rate": "50/s"}}})"_json);
  enqueue_all("Tally", numbers(3000));
  const Host& host = start_sampled_host();
  wait_until("it drains", [&] { return rates(host).at("drain_ms").is_number(); });

  cli_json({"queue", "pause", "work"});
  ASSERT_TRUE(has_fields(rates(host), {{"drain_ms", nullptr}, {"trend", "paused"}}));

  enqueue_all("Tally", numbers(3000));
  wait_for_turns(1);
  cli_json({"queue", "resume", "work"});
  wait_for_turns(3);
  EXPECT_EQ(rates(host).at("trend"), "draining");
}

TEST_F(QueueFigures, TheTrendComesFromTheHistoryWhileAnOlderReleaseKeepsTheWatch) {
  configure_events(R"({"queues": {"work": {"rate": "1/s"}}})"_json);
  enqueue_all("Tally", numbers(100));
  // It holds the watch, has recorded a depth of 500 for each step, and saves no slopes.
  const auto keep_lead = [&] {
    redis().call({"EVAL", R"(local now = redis.call('TIME')[1] * 1000
      redis.call('HSET', KEYS[1], 'keeper', 'older', 'turn', now + 1000)
      redis.call('RPUSH', KEYS[2], struct.pack('<I6I6I6I6I6I6I6I6', now - now % 5000 - 5000, 500, 0, 0, 0, 0, 0, 0)))",
                  "2", "{jobdock}:watch", "{jobdock}:history:hour:work"});
  };
  keep_lead();
  const Host& host = start_host();

  wait_until("the slope is the history's", [&] {
    keep_lead();
    return has_fields(rates(host), {{"trend", "draining"}}) && rates(host).at("depth_rate") <= -40;
  });
}

TEST_F(QueueFigures, JobsThatWaitToRetryAreCountedAndCanRaiseAnAlert) {
  configure_events(R"({"jobs": {"Probe": {"backoff": "5m"}}})"_json);
  const Host& host = start_host();
  enqueue_all("Tally", numbers(7), {"--delay", "1h"});

  enqueue_all("Probe", std::vector<std::string>(12, R"({"do": "retry"})"));
  enqueue("Probe", R"({"do": "postpone", "delay_ms": 300000})");

  wait_for_queue({{"delayed", 20}});
  ASSERT_TRUE(has_fields(queue(), {{"retrying", 13}}));
  EXPECT_TRUE(has_fields(rates(host), {{"depth", 0}, {"retrying", 13}, {"trend", "keeping_up"}}));
  EXPECT_TRUE(mentions(host.get("/metrics").body, {R"(jobdock_queue_retrying{queue="work"} 13)"}));
  EXPECT_TRUE(exits(cli({"queue", "list"}), 0, {"RETRYING", " 13 "}));
  EXPECT_TRUE(exits(cli({"top"}), 0, {"RETRYING", " 13 "}));

  configure_events(R"({"alerts": {"rules": {"Stuck": {"retrying": 13}, "Far": {"retrying": 14}}}})"_json);
  cli_json({"reload"});
  host.wait_for("alert firing");
  const json incidents = host.get("/v1/alerts").json().at("incidents");
  ASSERT_EQ(incidents.size(), 1);
  EXPECT_TRUE(has_fields(incidents[0], R"({"rule": "Stuck", "kind": "retrying", "value": 13,
    "text": "queue \"work\" has 13 jobs waiting to retry"})"_json));
}

TEST_F(QueueFigures, AnIncidentSaysWhatItIsAbout) {
  configure_events(R"({"jobs": {"Probe": {"tries": 1, "on_failure": {"job": "Probe", "queue": "work"}}},
    "alerts": {"rules": {"Failed": {"failed": 1}, "Dead": {"dead_letters": 1}, "Crash": {"crashes": 1}}}})"_json);
  const Host& host = start_sampled_host();

  enqueue("Probe", R"({"do": "abort"})");
  push_to_inbox("no message");

  host.wait_for("alert firing", 4);
  const json alerts = host.get("/v1/alerts").json();
  json subjects;
  for (const json& incident : alerts.at("incidents")) {
    subjects[incident.value("subject_type", "")] = incident.value("subject", "?");
  }
  EXPECT_EQ(subjects, R"({"queue": "work", "inbox": "", "plugin": "probe", "failed_store": ""})"_json);
}

TEST_F(QueueFigures, AfterAMoveTheOldestWaitIsTheOldestJobs) {
  configure_events(R"({"queues": {"side": {}}})"_json);
  enqueue_all("Tally", numbers(3));
  wait_until("they have waited", [&] { return queue().at("oldest_ms") > 1500; });
  enqueue("Tally", "4", {"--queue", "side"});
  const json waited_ms = queue().at("oldest_ms");

  cli_json({"queue", "move", "work", "side"});

  EXPECT_GE(queue("side").at("oldest_ms"), waited_ms);
}

TEST_F(QueueFigures, AStatusNamesTheJobsRealQueueItsPauseAndItsDueTime) {
  configure_events(R"({"queues": {"side": {}}})"_json);
  emit("Ping", "{}", {"--id", "now"});
  emit("Ping", "{}", {"--id", "later", "--delay", "1h"});
  EXPECT_TRUE(has_fields(listener("now"), {{"queue", "work"}, {"paused", false}, {"due_at", nullptr}}));
  cli_json({"queue", "pause", "side"});

  cli_json({"queue", "move", "work", "side"});

  const Host& host = start_host();
  const json due_at = host.get("/v1/queues/side/jobs?state=delayed").json().at("jobs").at(0).at("due_at");
  const json place{{"queue", "side"}, {"paused", true}, {"due_at", due_at}};
  EXPECT_TRUE(has_fields(listener("now"), {{"queue", "side"}, {"paused", true}}));
  EXPECT_TRUE(has_fields(listener("later"), place));
  EXPECT_TRUE(
      has_fields(host.get("/v1/search?id=later").json().at("events").at(0).at("listeners").at(0), place));
}

TEST_F(QueueFigures, OverdueJobsThatNoHostRunsAreWaitingInEveryCountAndList) {
  configure_events(R"({"queues": {"zone": {}}})"_json);
  const Host& host = start_host({"--queues", "zone"});
  enqueue("Tally", "0");
  enqueue_all("Tally", numbers(3), {"--delay", "1ms"});
  emit("Ping", "4", {"--id", "4", "--delay", "2ms"});
  enqueue("Tally", "5", {"--delay", "1h"});
  const auto listed = [&](const std::string& query) {
    const json page = host.get("/v1/queues/work/jobs?" + query).json();
    std::string text = page.at("total").dump() + ":";
    for (const json& job : page.at("jobs")) text += " " + job.at("data").dump();
    return text;
  };

  wait_until("they are due", [&] { return rates(host).at("depth") == 5; });

  EXPECT_TRUE(has_fields(queue(), {{"waiting", 5}, {"delayed", 1}}));
  EXPECT_EQ(listed("state=waiting"), "5: 0 1 2 3 4");
  EXPECT_EQ(listed("state=waiting&offset=3&limit=5"), "5: 3 4");
  EXPECT_EQ(listed("state=delayed"), "1: 5");
  EXPECT_TRUE(has_fields(listener("4"), {{"state", "waiting"}, {"position", 4}, {"due_at", nullptr}}));
  EXPECT_TRUE(mentions(host.get("/metrics").body, {R"(jobs{queue="work",state="waiting"} 5)"}));
  EXPECT_TRUE(has_fields(rates(host), {{"trend", "no_host"}}));
}

TEST_F(QueueFigures, TheHistoryGivesItsWholeSpanThoughTheHostIsYoung) {
  const json history = start_sampled_host().get("/v1/history?span=week").json();

  EXPECT_EQ(history.value("now_ms", int64_t{0}) - history.value("from_ms", int64_t{0}), 604'800'000);
  EXPECT_GE(history.at("now_ms"), history.at("times").back());
}

}  // namespace
}  // namespace jobdock::test
