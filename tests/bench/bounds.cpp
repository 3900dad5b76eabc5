// What must stay small: an idle host's CPU, a quiet queue's wait, the cost of a backlog, and each script.
#include <future>
#include <thread>

#include "measured_host.hpp"
#include "scenarios.hpp"

namespace jobdock::bench {
namespace {

using nlohmann::json;
using std::chrono::milliseconds;

constexpr milliseconds beyond_the_run = std::chrono::hours(1);

Figures measure_idle(int queue_count, Size size) {
  std::vector<std::string> queues{queue_name};
  while (std::ssize(queues) < size.of(queue_count)) queues.push_back("idle" + std::to_string(queues.size()));
  HostOptions config{.setup = {{"log", {{"level", "info"}}}}};
  for (const std::string& queue : queues) config.events["queues"][queue] = json::object();
  MeasuredHost host(config);
  // So that every queue has been at work.
  for (const std::string& queue : queues) host.client().enqueue(job_name, queue, payload(0));
  host.expect_done(std::ssize(queues));
  std::this_thread::sleep_for(milliseconds(size.of(1000)));

  const Sample start = host.sample();
  std::this_thread::sleep_for(milliseconds(size.of(5000)));
  const Sample span = host.sample() - start;
  return {{"queues", queues.size()},
          {"host_cpu_percent", rounded(span.host_cpu_us / span.time_us * 100)},
          {"redis_cpu_percent", rounded(span.redis_cpu_us / span.time_us * 100)},
          {"pss_mib", host.memory_mib("smaps_rollup", "Pss:")},
          {"redis_connections", host.redis_connections()}};
}

Figures measure_quiet_queue(Size size) {
  const int backlog = size.of(200'000);
  HostOptions config;
  config.events["queues"]["quiet"] = json::object();
  config.events["jobs"][job_name]["settings"]["stamp"] = true;
  MeasuredHost host(config);
  host.control("pause");
  host.enqueue(backlog, {}, first_unstamped_job);
  host.control("resume");

  const Sample start = host.sample();
  auto timed = std::async(std::launch::async, [&] {
    Client client("redis://" + host.redis_address());
    std::vector<double> times;
    const auto origin = std::chrono::steady_clock::now();
    for (int index = 0; index < size.of(1000); ++index) {
      std::this_thread::sleep_until(origin + index * milliseconds(5));
      times.push_back(now_us());
      client.enqueue(job_name, "quiet", payload(index));
    }
    return times;
  });
  int64_t flood = backlog;
  const auto is_full = [&] { return flood - host.counters().calls() >= backlog; };
  while (timed.wait_for(milliseconds(is_full() ? 1 : 0)) != std::future_status::ready) {
    if (is_full()) continue;
    host.enqueue(1000, {}, first_unstamped_job);
    flood += 1000;
  }
  const Sample span = host.sample() - start;
  const std::vector<double> sent = timed.get();
  host.expect_done(flood + std::ssize(sent));
  host.stop();

  std::vector<double> waits;
  for (const auto& [job, time] : host.counters().stamps()) waits.push_back(time - sent.at(job));
  if (waits.size() != sent.size()) throw std::runtime_error("not every quiet job has one stamp");
  Figures figures = percentiles(waits);
  figures["flood_jobs_per_s"] = std::lround(static_cast<double>(span.calls) / span.time_us * 1e6);
  figures["longest_script_ms"] = host.longest_script_ms();
  return figures;
}

// Compares the cost of passing jobs through a queue that holds `few` others, and `many`. Those that stay
// have the first delay, and those that pass have the second.
Figures measure_growth(int few, int many, milliseconds staying, milliseconds passing) {
  MeasuredHost host({.core_for_redis = true});
  host.control("pause");
  int64_t held = 0;
  int64_t passed = 0;
  const auto measure_at = [&](int depth) -> Figures {
    host.enqueue(static_cast<int>(depth - held), {.delay = staying});
    held = depth;
    const Sample start = host.sample();
    for (int round = 0; round < 4; ++round) {
      host.enqueue(few, {.delay = passing});
      passed += few;
      host.control("resume");
      host.wait_for_calls(passed);
      host.control("pause");
    }
    // A pause comes a little late, so some of the jobs that were to stay have run.
    const int64_t left = host.idle_total("waiting") + host.idle_total("delayed");
    const Sample span = host.sample() - start;
    host.expect_done(held + passed, left);
    return {
        {"depth", depth},
        {"cpu_us_per_job", rounded((span.host_cpu_us + span.redis_cpu_us) / static_cast<double>(span.calls))},
        {"pss_mib", host.memory_mib("smaps_rollup", "Pss:")}};
  };
  return {
      {"few", measure_at(few)}, {"many", measure_at(many)}, {"longest_script_ms", host.longest_script_ms()}};
}

Figures measure_waiting(Size size) {
  return measure_growth(size.of(100'000), size.of(10'000'000), {}, {});
}

Figures measure_delayed(Size size) {
  return measure_growth(size.of(100'000), size.of(1'000'000), beyond_the_run, milliseconds(1));
}

std::string largest_message(int index) {
  std::string data = payload(index);
  data.back() = ',';
  data += R"("padding":")";
  data.resize((size_t{1} << 20) - 2, 'x');
  return event_message(data + "\"}");
}

Figures measure_payloads(Size size) {
  MeasuredHost host({.core_for_redis = true});
  int sent = 0;
  const auto measure_at = [&](int jobs) -> Figures {
    host.prepare_inbox(jobs, largest_message);
    const double start = now_us();
    host.fill_inbox();
    host.expect_done(sent += jobs);
    return {{"depth", jobs},
            {"jobs_per_s", std::lround(jobs / (now_us() - start) * 1e6)},
            {"peak_rss_mib", host.memory_mib("status", "VmHWM:")}};
  };
  return {{"few", measure_at(size.of(100))},
          {"many", measure_at(size.of(400))},
          {"longest_script_ms", host.longest_script_ms()}};
}

// Has each script work on more jobs than one call of it takes.
Figures measure_scripts(Size size) {
  const int jobs = size.of(50'000);
  HostOptions config{.core_for_redis = true};
  config.events["queues"]["side"] = json::object();
  MeasuredHost host(config);
  Figures steps;
  const auto step = [&](const std::string& name, const std::function<void()>& work) {
    work();
    steps[name] = host.longest_script_ms();
  };
  const auto wait_until_waiting = [&](int count) {
    test::wait_until_equal(
        "the number of waiting jobs", [&] { return host.idle_total("waiting"); }, count);
  };

  host.control("pause");
  host.post("/v1/queues/side/pause");
  step("send_ms", [&] { host.enqueue(jobs); });
  step("route_ms", [&] {
    host.prepare_inbox(jobs, [](int index) { return event_message(payload(index), index); });
    host.fill_inbox();
    wait_until_waiting(2 * jobs);
  });
  step("delay_ms", [&] {
    host.enqueue(jobs, {.delay = milliseconds(size.of(500))});
    wait_until_waiting(3 * jobs);
  });
  step("move_ms", [&] { host.post("/v1/queues/" + std::string(queue_name) + "/move", R"({"to": "side"})"); });
  step("run_ms", [&] {
    host.post("/v1/queues/side/resume");
    host.expect_done(int64_t{3} * jobs);
  });
  host.prepare_inbox(jobs, [](int index) { return event_message(payload(index)); });
  host.fill_inbox();
  wait_until_waiting(jobs);
  host.longest_script_ms();
  step("clear_ms", [&] { host.control("clear"); });
  if (host.idle_total("discarded") != jobs) throw std::runtime_error("not every job was cleared");

  const double longest = *std::max_element(steps.begin(), steps.end());
  steps["longest_script_ms"] = longest;
  return steps;
}

}  // namespace

std::vector<Scenario> bound_scenarios() {
  return {{"idle", [](Size size) { return measure_idle(50, size); }},
          {"idle-500", [](Size size) { return measure_idle(500, size); }},
          {"quiet", measure_quiet_queue},
          {"growth-waiting", measure_waiting},
          {"growth-delayed", measure_delayed},
          {"payloads", measure_payloads},
          {"scripts", measure_scripts}};
}

}  // namespace jobdock::bench
