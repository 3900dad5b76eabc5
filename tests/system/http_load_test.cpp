// The API while a server is frozen, or memory is short.
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <list>
#include <nlohmann/json.hpp>
#include <set>

#include "support/assertions.hpp"
#include "support/deployment.hpp"
#include "system/http_line.hpp"

namespace jobdock::test {
namespace {

using nlohmann::json;

const std::string ping_event = R"({"event": "Ping", "data": {}})";

std::string ping_of(size_t data_bytes) {
  return R"({"event":"Ping","data":")" + std::string(data_bytes, 'x') + "\"}";
}

std::string array_of(size_t count, const std::string& message) {
  std::string array = "[" + message;
  for (size_t more = 1; more < count; ++more) array.append(",").append(message);
  return array + "]";
}

size_t number_after(const std::string& text, const std::string& name) {
  return std::stoul(text.substr(text.find(name) + name.size()));
}

size_t status_mib(const Host& host, const std::string& field) {
  return number_after(read_file("/proc/" + std::to_string(host.process().pid()) + "/status"), field) >> 10;
}

// From so many clients at once. One that gets no answer counts as 0.
std::multiset<int> statuses_of_posts(const Host& host, size_t clients, const std::string& body) {
  const std::string request = post_head(body.size()) + body;
  host.url();
  std::vector<std::future<std::string>> answers;
  while (answers.size() < clients) {
    answers.push_back(std::async(std::launch::async, [&] { return Line(host, request).read("\r\n"); }));
  }
  std::multiset<int> statuses;
  for (std::future<std::string>& answer : answers) {
    const std::string line = answer.get();
    statuses.insert(line.empty() ? 0 : static_cast<int>(number_after(line, " ")));
  }
  return statuses;
}

class FrozenServer : public Deployment {
 protected:
  static std::list<Line> send_many(const Host& host, const std::string& target) {
    std::list<Line> lines;
    while (lines.size() < 200) lines.emplace_back(host, head("GET", target));
    return lines;
  }
};

TEST_F(FrozenServer, RedisHoldsUpOnlyItsOwnRoutesAndThoseSoonFailAtOnce) {
  const Host& host = start_host();
  const auto redis_pid = static_cast<pid_t>(number_after(redis().call({"INFO", "server"}), "process_id:"));
  kill(redis_pid, SIGSTOP);

  std::list<Line> polls = send_many(host, "/v1/events/Ping/1");

  EXPECT_EQ(host.get("/healthz").status, 200);
  EXPECT_TRUE(mentions(host.get("/readyz").body, {"status"}));
  EXPECT_EQ(host.get("/v1/failed").status, 200);
  EXPECT_FALSE(polls.front().has_input()) << "they waited until the first poll had timed out";
  EXPECT_TRUE(mentions(polls.back().read("}\n"), {"503", "Redis has not answered"}));
  polls.pop_back();
  for (Line& poll : polls) EXPECT_TRUE(mentions(poll.read("}\n"), {"503", "Redis"}));
  EXPECT_TRUE(mentions(host.post("/v1/events", ping_event).body, {"503", "Redis has not answered"}));
  EXPECT_EQ(host.get("/metrics").status, 200);

  kill(redis_pid, SIGCONT);
  wait_until("events are accepted", [&] { return host.post("/v1/events", ping_event).status == 202; });
}

TEST_F(FrozenServer, SqlHoldsUpOnlyItsOwnRoutes) {
  const auto database = Database::create_server();
  configure({{"database", database->url()}});
  const Host& host = start_host();
  database->freeze();

  const std::list<Line> reads = send_many(host, "/v1/failed");

  EXPECT_EQ(host.post("/v1/events", ping_event).status, 202);
  EXPECT_LT(std::ranges::count_if(reads, &Line::has_input), 100) << "the event waited behind the reads";
  EXPECT_EQ(host.get("/healthz").status, 200);
  EXPECT_EQ(host.get("/readyz").status, 200);
  database->thaw();
  wait_until("rows are listed", [&] { return host.get("/v1/failed").status == 200; });
}

// The queue is paused, so that what is measured is the way in.
class HostMemory : public Deployment {
 protected:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "a sanitizer has its own allocator, and needs the whole address space";
    cli_json({"queue", "pause", "work"});
  }

  void add_listeners(int count) const {
    json listeners;
    for (int more = 1; more < count; ++more) {
      listeners["L" + std::to_string(more)] = {{"job", "Tally"}, {"queue", "work"}};
    }
    configure_events({{"events", {{"Ping", {{"listeners", listeners}}}}}});
  }

  static void expect_bounded(const Host& host, size_t peak_mib) {
    const size_t peak = status_mib(host, "VmHWM:");
    RecordProperty("peak_mib", static_cast<int>(peak));
    EXPECT_LT(peak, peak_mib);
    wait_until("the host is under 100 MiB", [&] { return status_mib(host, "VmRSS:") < 100; });
  }

  void expect_answered(const std::multiset<int>& statuses, size_t jobs_each) const {
    EXPECT_EQ(statuses.count(202) + statuses.count(503), statuses.size());
    EXPECT_EQ(queue().at("waiting"), statuses.count(202) * jobs_each);
  }

  static void limit_address_space(const Host& host, rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(host.process().pid(), RLIMIT_AS, &limit, nullptr), 0);
  }
};

TEST_F(HostMemory, FortyBodiesOf16MbPeakUnder640MibAndAreGivenBack) {
  const Host& host = start_host();

  const std::multiset<int> statuses = statuses_of_posts(host, 40, array_of(16, ping_of(1'000'000)));

  expect_answered(statuses, 16);
  EXPECT_GE(statuses.count(202), 10);
  expect_bounded(host, 640);
}

TEST_F(HostMemory, LongArraysOfSmallEventsWaitTheirTurn) {
  configure_events(R"({"events": {"Ping": {"track": false}}})"_json);
  const Host& host = start_host();

  const std::multiset<int> statuses = statuses_of_posts(host, 6, array_of(100'000, ping_event));

  expect_answered(statuses, 100'000);
  EXPECT_EQ(statuses.count(202), 6);
  expect_bounded(host, 320);
}

TEST_F(HostMemory, APostDoesNotGrowWithItsListeners) {
  add_listeners(25);
  const Host& host = start_host();

  const std::multiset<int> statuses = statuses_of_posts(host, 16, ping_of(1'000'000));

  expect_answered(statuses, 25);
  EXPECT_EQ(statuses.count(202), 16);
  expect_bounded(host, 100);
}

TEST_F(HostMemory, TheInboxGrowsNeitherWithListenersNorWithAHugeEntry) {
  add_listeners(60);
  redis().call(
      {"EVAL", "return redis.call('RPUSH', KEYS[1], string.rep('x', 120000000))", "1", "{jobdock}:inbox"});
  push_to_inbox(ping_of(500'000));
  push_to_inbox(ping_of(1'000'000));

  const Host& host = start_host();

  wait_for_queue({{"waiting", 120}});
  EXPECT_TRUE(mentions(host.wait_for("message refused").at(0).dump(), {"the limit for data is 1 MiB"}));
  expect_bounded(host, 120);
}

TEST_F(HostMemory, UnderAnAddressSpaceLimitEveryPostIsAnswered) {
  Command limited = command({"run"});
  limited.arguments.insert(limited.arguments.begin(), {"prlimit", "--as=" + std::to_string(1200 << 20)});
  const Host host(limited);
  host.wait_for("ready");

  const std::multiset<int> statuses = statuses_of_posts(host, 40, array_of(16, ping_of(1'000'000)));

  expect_answered(statuses, 16);
  EXPECT_GT(statuses.count(202), 0);
  EXPECT_EQ(host.post("/v1/events", ping_event).status, 202);
}

// With each step, memory runs out at a later point: reading, scanning, routing, and starting a thread.
TEST_F(HostMemory, WhereverMemoryRunsOutTheAnswerIs503AndTheHostGoesOn) {
  const Host& host = start_host();
  size_t refused = 0;
  for (const std::string& body : {array_of(1, ping_of(16'000'000)), array_of(8, ping_of(1'000'000))}) {
    for (const size_t spare_mib : {0, 12, 24, 48, 64}) {
      limit_address_space(host, (status_mib(host, "VmSize:") + spare_mib) << 20);
      const std::multiset<int> statuses = statuses_of_posts(host, 8, body);
      EXPECT_EQ(statuses.count(202) + statuses.count(413) + statuses.count(503), 8) << spare_mib;
      EXPECT_EQ(host.get("/healthz").status, 200);
      refused += statuses.count(503);
      limit_address_space(host, RLIM_INFINITY);
    }
  }

  EXPECT_GT(refused, 0);
  EXPECT_EQ(host.post("/v1/events", ping_event).status, 202);
}

}  // namespace
}  // namespace jobdock::test
