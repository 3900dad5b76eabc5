// What the dashboard's pages take with a large backlog, and what an open dashboard costs a busy host.
#include <future>

#include "measured_host.hpp"
#include "scenarios.hpp"
#include "support/database.hpp"
#include "support/http.hpp"

namespace jobdock::bench {
namespace {

using namespace std::chrono_literals;
using std::to_string;
using Targets = std::vector<std::string>;

constexpr int causes = 40;
constexpr int refreshes = 9;
constexpr auto overview_period = 2s;

// What runner/dashboard/src asks for in one refresh. Every page also reads the queues and the alerts.
Targets refresh_of(Targets own) {
  own.insert(own.end(), {"queues", "alerts"});
  return own;
}

Targets failed_page(const std::string& filter, const std::string& paging = "") {
  return {"failed?limit=26&excerpt=0&" + filter + (paging.empty() ? "" : "&" + paging),
          "failed/causes?limit=6&offset=0&mix=true&" + filter, "failed/causes?dead=true&limit=1"};
}

std::string cause_id(int index) {
  return to_string(100'000'000'000 + index % causes);
}

std::vector<std::pair<std::string, Targets>> pages(int waiting, int failed) {
  const std::string jobs = "queues/" + std::string(queue_name) + "/jobs?limit=25&excerpt=4096&offset=";
  const std::string history = "history?queue=" + std::string(queue_name);
  return {{"overview", {"rates", "hosts", "history?span=hour"}},
          {"queue", {"rates", "hosts", history, jobs + "0"}},
          {"queue_middle", {"rates", "hosts", history, jobs + to_string(waiting / 2)}},
          {"failed", failed_page("dead=false")},
          {"failed_middle", failed_page("dead=false", "before=" + to_string(failed / 2))},
          {"failed_by_cause", failed_page("dead=false&cause=" + cause_id(1))},
          {"failed_by_queue", failed_page("dead=false&since=7d&queue=" + std::string(queue_name))},
          {"failed_by_error", failed_page("dead=false&loose=true&error=refused")},
          {"failed_by_absent_error", failed_page("dead=false&loose=true&error=absent")},
          {"dead_letters", failed_page("dead=true")},
          {"row", {"failed/" + to_string(failed / 2 + 1) + "?excerpt=1048576"}},
          {"bindings", {"bindings", "rates", "plugins"}},
          {"plugins", {"plugins", "hosts"}},
          {"search", {"search?excerpt=0&id=" + to_string(failed / 2), "bindings", "plugins"}}};
}

std::string get(const MeasuredHost& host, const std::string& target) {
  test::HttpReply reply = test::send_http("http://" + host.http_address(), {"GET", "/v1/" + target});
  if (reply.status != 200) throw std::runtime_error(target + ": " + reply.body);
  return std::move(reply.body);
}

// All at once, as a browser sends them. Returns the time until the last answer.
double refresh_us(const MeasuredHost& host, const Targets& targets) {
  const double start = now_us();
  std::vector<std::future<std::string>> answers;
  for (const std::string& target : refresh_of(targets)) {
    answers.push_back(std::async(std::launch::async, [&host, target] { return get(host, target); }));
  }
  for (auto& answer : answers) answer.get();
  return now_us() - start;
}

// One row in 1,000 is a dead letter.
void insert_failed_rows(test::Database& database, int count) {
  for (int index = 0; index < count;) {
    std::string sql =
        "INSERT INTO jobdock_failed_jobs (failure_key, job_id, job, queue, event, event_id, listener, "
        "trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data) "
        "VALUES ";
    for (const int end = std::min(count, index + 1000); index < end; ++index) {
      const std::string id = to_string(index);
      sql += "('key-" + id + "', 'job-" + id + "', '" + job_name + "', '" + queue_name + "', '" + event_name +
             "', '" + id + "', '" + job_name + "', 'trace-" + id + "', '1.0.0', 'the ERP refused order " +
             id + " with HTTP " + to_string(500 + index % causes) + "', '" + cause_id(index) + "', 3, 0, " +
             (index % 1000 == 0 ? "1" : "0") + ", CURRENT_TIMESTAMP, '" + payload(index) + "'),";
    }
    sql.pop_back();
    database.query(sql);
  }
}

Figures measure_pages(test::Engine engine, int waiting, int failed) {
  const auto database = test::Database::create(engine);
  MeasuredHost host({.setup = {{"database", database->url()}}});
  host.control("pause");
  host.enqueue(waiting);
  get(host, "failed");  // which creates the table
  insert_failed_rows(*database, failed);
  if (host.idle_total("waiting") != waiting ||
      Figures::parse(get(host, "failed/causes")).at("rows") != failed) {
    throw std::runtime_error("the host does not see the jobs that were put there");
  }

  Figures by_page;
  double slowest_ms = 0;
  for (const auto& [name, targets] : pages(waiting, failed)) {
    std::vector<double> times_us(refreshes);
    for (double& time : times_us) time = refresh_us(host, targets);
    by_page[name] = percentiles(times_us).at("p50_ms");
    slowest_ms = std::max(slowest_ms, percentiles(times_us).at("max_ms").get<double>());
  }
  return {{"waiting", waiting}, {"failed", failed}, {"max_ms", slowest_ms}, {"p50_ms", by_page}};
}

// A page that was just opened reads all of its history, so this errs on the costly side.
Targets overview() {
  return pages(0, 0).front().second;
}

double drain_us(MeasuredHost& host, int jobs, bool watched) {
  host.control("pause");
  host.enqueue(jobs);
  const int64_t calls = host.counters().calls() + jobs;
  const double start = now_us();
  host.control("resume");
  auto end = std::async(std::launch::async, [&] {
    host.wait_for_calls(calls);
    return now_us();
  });
  while (watched) {
    refresh_us(host, overview());
    watched = end.wait_for(overview_period) == std::future_status::timeout;
  }
  const double time_us = end.get() - start;
  host.expect_done(calls);
  return time_us;
}

// The host's and Redis's CPU for one refresh, as a share of the time between two.
double overview_core_percent(MeasuredHost& host, int jobs) {
  constexpr int count = 200;
  host.control("pause");
  host.enqueue(jobs);
  const Sample before = host.sample();
  for (int made = 0; made < count; ++made) refresh_us(host, overview());
  const Sample spent = host.sample() - before;
  const double period_us = std::chrono::duration<double, std::micro>(overview_period).count();
  return 100 * (spent.host_cpu_us + spent.redis_cpu_us) / count / period_us;
}

// Drains differ by more than a dashboard costs, so they alternate, and its CPU is measured too.
Figures measure_drain(int jobs) {
  constexpr int rounds = 7;
  MeasuredHost host;
  std::vector<double> closed_us;
  std::vector<double> open_us;
  for (int round = 0; round < rounds; ++round) {
    for (const bool watched : {round % 2 == 0, round % 2 != 0}) {
      (watched ? open_us : closed_us).push_back(drain_us(host, jobs, watched));
    }
  }
  const double closed_ms = percentiles(closed_us).at("p50_ms");
  const double open_ms = percentiles(open_us).at("p50_ms");
  return {{"jobs", jobs},
          {"closed_jobs_per_s", std::lround(jobs / closed_ms * 1000)},
          {"open_jobs_per_s", std::lround(jobs / open_ms * 1000)},
          {"cost_percent", rounded(100 * (1 - closed_ms / open_ms))},
          {"core_percent", rounded(overview_core_percent(host, jobs))}};
}

Scenario pages_on(std::string name, test::Engine engine) {
  return {std::move(name),
          [engine](Size size) { return measure_pages(engine, size.of(1'000'000), size.of(300'000)); }};
}

}  // namespace

std::vector<Scenario> dashboard_scenarios() {
  return {pages_on("dashboard-sqlite", test::Engine::sqlite),
          pages_on("dashboard-mariadb", test::Engine::mariadb),
          {"dashboard-drain", [](Size size) { return measure_drain(size.of(1'000'000)); }}};
}

}  // namespace jobdock::bench
