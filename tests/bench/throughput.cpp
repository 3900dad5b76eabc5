// How fast jobs run: through the inbox, with each optional feature, and with Redis further away.
#include "measured_host.hpp"
#include "scenarios.hpp"

namespace jobdock::bench {
namespace {

using nlohmann::json;
using std::chrono::microseconds;

Figures per_job(const Sample& span) {
  const auto jobs = static_cast<double>(span.calls);
  return {{"jobs", span.calls},
          {"jobs_per_s", std::lround(jobs / span.time_us * 1e6)},
          {"host_cpu_us_per_job", rounded(span.host_cpu_us / jobs)},
          {"redis_cpu_us_per_job", rounded(span.redis_cpu_us / jobs)}};
}

// What an inbox scenario switches on.
struct Features {
  int listeners = 1;
  bool status = false;
  bool log = false;
  bool dedupe = false;
  bool idempotency = false;
  bool rate = false;
  bool batch = false;
  bool isolate = false;
  bool core_for_redis = false;
};

HostOptions options_for(const Features& features) {
  HostOptions config{.core_for_redis = features.core_for_redis};
  json& event = config.events["events"][event_name] = json::object();
  json& job = config.events["jobs"][job_name] = json::object();
  json& queue = config.events["queues"][queue_name] = json::object();
  for (int extra = 1; extra < features.listeners; ++extra) {
    const std::string name = "extra" + std::to_string(extra);
    event["listeners"][name] = {{"job", job_name}, {"queue", name}};
    config.events["queues"][name] = json::object();
  }
  if (!features.status) event["track"] = false;
  if (features.log) config.setup["log"]["level"] = "info";
  if (features.idempotency) job["idempotency"]["key"] = "{order_id}";
  if (features.rate) queue["rate"] = "1000000/s";
  if (features.isolate) queue["isolate"] = true;
  if (features.batch) {
    job["batch"]["size"] = 50;
    config.plugin = "bench_batch";
  }
  return config;
}

Figures measure_inbox(const Features& features, int events) {
  const int jobs = events * features.listeners;
  MeasuredHost host(options_for(features));
  host.prepare_inbox(events, [&](int index) {
    return event_message(payload(index), features.dedupe ? std::optional(index) : std::nullopt);
  });

  const Sample start = host.sample();
  host.fill_inbox();
  host.expect_done(jobs);
  const Sample span = host.sample() - start;

  Figures figures = per_job(span);
  figures["events_per_s"] = std::lround(events / span.time_us * 1e6);
  figures["longest_script_ms"] = host.longest_script_ms();
  const auto lines = std::ranges::count(host.stop(), '\n');
  if (features.log && lines < events + jobs) {
    throw std::runtime_error("the log has only " + std::to_string(lines) + " lines");
  }
  return figures;
}

Scenario inbox(std::string name, int events, const Features& features) {
  return {std::move(name), [=](Size size) { return measure_inbox(features, size.of(events)); }};
}

Figures measure_drain(int jobs, std::optional<microseconds> distance) {
  MeasuredHost host({.distance = distance});
  host.control("pause");
  host.enqueue(jobs);

  test::RedisClient redis(host.redis_address());
  std::vector<double> pings(50);
  for (double& ping : pings) {
    const double start = now_us();
    redis.call({"PING"});
    ping = now_us() - start;
  }

  const Sample start = host.sample();
  host.control("resume");
  host.expect_done(jobs);
  Figures figures = per_job(host.sample() - start);
  figures["ping_ms"] = percentiles(pings).at("p50_ms");
  figures["longest_script_ms"] = host.longest_script_ms();
  return figures;
}

Scenario drain(std::string name, std::optional<microseconds> distance) {
  return {std::move(name), [=](Size size) { return measure_drain(size.of(400'000), distance); }};
}

}  // namespace

std::vector<Scenario> throughput_scenarios() {
  return {
      inbox("events", 50'000, {.listeners = 3, .status = true, .log = true, .dedupe = true}),
      inbox("events-idempotent", 50'000,
            {.listeners = 3, .status = true, .log = true, .dedupe = true, .idempotency = true}),
      inbox("scripts-events", 50'000,
            {.listeners = 3, .status = true, .dedupe = true, .idempotency = true, .core_for_redis = true}),
      inbox("feature-none", 150'000, {}),
      inbox("feature-status", 100'000, {.status = true}),
      inbox("feature-log", 100'000, {.log = true}),
      inbox("feature-dedupe", 100'000, {.dedupe = true}),
      inbox("feature-idempotency", 100'000, {.idempotency = true}),
      inbox("feature-rate", 30'000, {.rate = true}),
      inbox("feature-batch", 100'000, {.batch = true}),
      inbox("feature-isolate", 100'000, {.isolate = true}),
      drain("distance-direct", std::nullopt),
      drain("distance-0ms", microseconds(0)),
      drain("distance-1ms", microseconds(1000))};
}

}  // namespace jobdock::bench
