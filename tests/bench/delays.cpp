// Measures how long a reload, a change of scale and an outbox row take to act on a real host.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <iostream>
#include <jobdock/client.hpp>
#include <list>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "bench_host.hpp"
#include "support/database.hpp"
#include "support/redis.hpp"

namespace jobdock::bench {
namespace {

using Figures = nlohmann::ordered_json;
using Times = std::vector<double>;  // in microseconds
using std::chrono::milliseconds;

constexpr const char* synopsis = R"(Usage: bench-delays [reload | fleet | reloads | scale | outbox]...

Starts its own servers, and prints a line of JSON for each measurement; without arguments, for all.

  reload  100 reloads of a changed plugin, while 4 workers run a backlog of 1 ms jobs. The time of the
          `jobdock reload` command, and the longest pause between two jobs' starts, with and without reloads.
  fleet   The time of `jobdock reload` of a changed plugin, for one idle host and for ten, 50 times each in
          turn. With a handler that starts at once, and with one that takes 10 ms, as to connect to a server.
  reloads 10,000 reloads of a changed plugin and changed routes, under a steady load. The host's memory, its
          data folder and Redis's memory, after 1,000 and at the end.
  scale   From the start of `jobdock queue scale` until 16 workers run a backlog of 10 ms jobs in place
          of 2, and back, 5 times.
  outbox  From just before an INSERT that commits until its job starts, on an idle host; 100 rows on
          MariaDB and on SQLite. The job is queued some time before it starts.
)";

// A Redis and a running host, which stamps the start of each job.
struct TimedHost {
  explicit TimedHost(Workload workload) : host(scratch.path(), redis.url(), stamped(std::move(workload))) {
    host.start();
  }

  static Workload stamped(Workload workload) {
    workload.stamp = true;
    return workload;
  }

  void preload(int jobs) const {
    Client client(redis.url());
    std::vector<Message> messages;
    for (int index = 0; index < jobs; ++index) {
      messages.push_back({.job = job_name, .queue = queue_name, .data = payload(index)});
      if (messages.size() == 1000 || index + 1 == jobs) client.send(std::exchange(messages, {}));
    }
  }

  // Stops the host, and returns the jobs' starts in order. An empty queue would pass for a pause.
  Times finish_with_backlog() {
    if (nlohmann::json::parse(host.command({"queue", "list", "--json"})).at(0).at("waiting") == 0) {
      throw std::runtime_error("the backlog ran out before the measurement ended");
    }
    host.stop();
    Times starts;
    for (const auto& [job, time] : host.counters().stamps()) starts.push_back(time);
    std::sort(starts.begin(), starts.end());
    return starts;
  }

  test::TempFolder scratch;
  test::RedisServer redis;
  BenchHost host;
};

double in_ms(double microseconds) {
  return std::round(microseconds / 100) / 10;
}

Figures summary(Times times) {
  std::sort(times.begin(), times.end());
  return {{"median", in_ms(times.at(times.size() / 2))}, {"max", in_ms(times.back())}};
}

double longest_pause(const Times& starts, double from, double until) {
  double longest = 0;
  for (size_t next = 1; next < starts.size(); ++next) {
    if (starts[next] < from || starts[next - 1] > until) continue;
    longest = std::max(longest, starts[next] - starts[next - 1]);
  }
  return longest;
}

void measure_reload() {
  TimedHost timed({.workers = 4, .sleep_ms = 1});
  timed.preload(300'000);

  const double calm_from = now_us();
  std::this_thread::sleep_for(milliseconds(5000));
  const double reloads_from = now_us();
  Times reloads;
  while (reloads.size() < 100) {
    timed.host.change_plugin();
    const double start = now_us();
    timed.host.command({"reload"});
    reloads.push_back(now_us() - start);
    // The old version's process ends meanwhile.
    std::this_thread::sleep_for(milliseconds(50));
  }
  const double reloads_until = now_us();

  const Times starts = timed.finish_with_backlog();
  std::cout << Figures{{"measure", "reload"},
                       {"reload_ms", summary(reloads)},
                       {"longest_pause_ms", in_ms(longest_pause(starts, reloads_from, reloads_until))},
                       {"longest_pause_without_reloads_ms",
                        in_ms(longest_pause(starts, calm_from, reloads_from))}}
            << std::endl;
}

// Hosts on one Redis, each with its own files and data folder.
class IdleHosts {
 public:
  IdleHosts(size_t count, const Workload& workload) : folders_(count) {
    for (const test::TempFolder& folder : folders_)
      hosts_.emplace_back(folder.path(), redis_.url(), workload).start();
  }

  double time_reload() {
    for (BenchHost& host : hosts_) host.change_plugin();
    const double start = now_us();
    hosts_.front().command({"reload", "--require-all"});
    const double time = now_us() - start;
    // The old version's processes end meanwhile.
    std::this_thread::sleep_for(milliseconds(100));
    return time;
  }

 private:
  test::RedisServer redis_;
  std::vector<test::TempFolder> folders_;
  std::list<BenchHost> hosts_;
};

Figures compare_fleets(const Workload& workload) {
  IdleHosts one(1, workload);
  IdleHosts ten(10, workload);
  Times of_one;
  Times of_ten;
  while (of_one.size() < 50) {
    of_one.push_back(one.time_reload());
    of_ten.push_back(ten.time_reload());
  }
  return {{"one_ms", summary(of_one)}, {"ten_ms", summary(of_ten)}};
}

void measure_fleet() {
  std::cout << Figures{{"measure", "fleet"},
                       {"instant", compare_fleets({})},
                       {"connecting", compare_fleets({.start_ms = 10})}}
            << std::endl;
}

void measure_reloads() {
  const test::TempFolder scratch;
  const test::RedisServer redis;
  BenchHost host(scratch.path(), redis.url(), {});
  host.start();
  Client client(redis.url());
  int64_t sent = 0;
  int done = 0;
  const auto measure_at = [&](int count) {
    for (; done < count; ++done) {
      client.send(std::vector<Message>(100, {.job = job_name, .queue = queue_name, .data = payload(done)}));
      sent += 100;
      host.change_plugin();
      host.change_routes();
      host.command({"reload"});
    }
    test::wait_until("every job has run", [&] { return host.counters().calls() == sent; });
    // Copies that nobody uses are removed once a second.
    std::this_thread::sleep_for(milliseconds(2000));
    const std::string memory = redis.call({"INFO", "memory"});
    return Figures{{"host_kib", host.resident_kib()},
                   {"data_kib", host.data_bytes() / 1024},
                   {"redis_kib", std::stoll(memory.substr(memory.find("used_memory:") + 12)) / 1024},
                   {"redis_keys", redis.call({"DBSIZE"}).get<int64_t>()}};
  };
  const Figures early = measure_at(1000);
  std::cout << Figures{{"measure", "reloads"}, {"early", early}, {"late", measure_at(10'000)}} << std::endl;
}

// The times at which more than `workers` jobs had started within one job's length, and so ran at once.
Times moments_above(const Times& starts, size_t workers, int job_ms) {
  Times moments;
  for (size_t last = workers; last < starts.size(); ++last) {
    if (starts[last] - starts[last - workers] < job_ms * 1000) moments.push_back(starts[last]);
  }
  return moments;
}

void measure_scale() {
  constexpr int few = 2;
  constexpr int many = 16;
  constexpr int job_ms = 10;
  TimedHost timed({.workers = few, .sleep_ms = job_ms});
  timed.preload(100'000);

  Times commands;
  while (commands.size() < 10) {
    const int workers = commands.size() % 2 == 0 ? many : few;
    commands.push_back(now_us());
    timed.host.command({"queue", "scale", queue_name, std::to_string(workers)});
    std::this_thread::sleep_for(milliseconds(1500));
  }
  commands.push_back(now_us());

  const Times starts = timed.finish_with_backlog();
  const Times all_busy = moments_above(starts, many - 1, job_ms);
  const Times extra_busy = moments_above(starts, few, job_ms);
  Times ups;
  Times downs;
  for (size_t up = 0; up + 2 < commands.size(); up += 2) {
    const auto grown = std::lower_bound(all_busy.begin(), all_busy.end(), commands[up]);
    if (grown == all_busy.end() || *grown > commands[up + 1])
      throw std::runtime_error("the pool did not grow");
    ups.push_back(*grown - commands[up]);
    const double shrunk =
        *std::prev(std::lower_bound(extra_busy.begin(), extra_busy.end(), commands[up + 2]));
    downs.push_back(shrunk + job_ms * 1000 - commands[up + 1]);
  }
  std::cout << Figures{{"measure", "scale"}, {"up_ms", summary(ups)}, {"down_ms", summary(downs)}}
            << std::endl;
}

void measure_outbox_on(test::Engine engine) {
  const std::unique_ptr<test::Database> database = test::Database::create(engine);
  TimedHost timed({.outbox = database->url()});
  test::wait_until("the outbox exists", [&] {
    try {
      return database->query("SELECT 1 FROM jobdock_outbox").empty();
    } catch (const std::runtime_error&) {
      return false;
    }
  });

  // Uneven gaps keep the rows from falling into step with the relay.
  std::mt19937 random;
  Times inserts;
  for (int index = 0; index < 100; ++index) {
    std::this_thread::sleep_for(milliseconds(random() % 200));
    inserts.push_back(now_us());
    database->query("INSERT INTO jobdock_outbox (event, data) VALUES ('" + std::string(event_name) + "', '" +
                    payload(index) + "')");
  }
  test::wait_until("every row's job has run",
                   [&] { return timed.host.counters().calls() >= std::ssize(inserts); });
  timed.host.stop();

  Times delays;
  for (const auto& [job, time] : timed.host.counters().stamps()) delays.push_back(time - inserts.at(job));
  std::cout << Figures{{"measure", "outbox"}, {"database", name_of(engine)}, {"delay_ms", summary(delays)}}
            << std::endl;
}

void measure_outbox() {
  measure_outbox_on(test::Engine::mariadb);
  measure_outbox_on(test::Engine::sqlite);
}

int measure(std::vector<std::string> names) {
  const std::map<std::string, std::function<void()>> measurements{{"reload", measure_reload},
                                                                  {"fleet", measure_fleet},
                                                                  {"reloads", measure_reloads},
                                                                  {"scale", measure_scale},
                                                                  {"outbox", measure_outbox}};
  if (names.empty()) names = {"reload", "fleet", "reloads", "scale", "outbox"};
  if (!std::ranges::all_of(names, [&](const std::string& name) { return measurements.contains(name); })) {
    std::cerr << synopsis;
    return 2;
  }
  for (const std::string& name : names) measurements.at(name)();
  return 0;
}

}  // namespace
}  // namespace jobdock::bench

int main(int argc, char** argv) {
  try {
    return jobdock::bench::measure({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "bench-delays: " << error.what() << '\n';
    return 1;
  }
}
