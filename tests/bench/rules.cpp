// What keys and limits cost: to run a job, to cancel one, to wait behind a flood, and to wait at all.
#include <thread>

#include "measured_host.hpp"
#include "scenarios.hpp"

namespace jobdock::bench {
namespace {

using nlohmann::json;

HostOptions with_queue(const json& queue) {
  HostOptions options;
  options.events["queues"][queue_name] = queue;
  return options;
}

void send_keyed(MeasuredHost& host, int jobs, int keys, int first = first_unstamped_job) {
  std::vector<Message> messages;
  for (int index = 0; index < jobs; ++index) {
    const std::string data =
        R"({"key":)" + std::to_string(index % keys) + "," + payload(first + index).substr(1);
    messages.push_back({.job = job_name, .queue = queue_name, .data = data});
    if (messages.size() == 1000 || index + 1 == jobs) host.client().send(std::exchange(messages, {}));
  }
}

Figures drain_ordered(int jobs, int keys) {
  MeasuredHost host(with_queue({{"key", "{key}"}, {"ordered", true}}));
  host.control("pause");
  send_keyed(host, jobs, keys);
  const Sample start = host.sample();
  host.control("resume");
  host.expect_done(jobs);
  const Sample span = host.sample() - start;
  return {{"jobs_per_s", std::lround(jobs / span.time_us * 1e6)},
          {"cpu_us_per_job", rounded((span.host_cpu_us + span.redis_cpu_us) / jobs)},
          {"longest_script_ms", host.longest_script_ms()}};
}

// The median over tracked events that were sent among the other jobs, 1,000 in a call.
double cancel_us(int delayed) {
  constexpr int cancels = 200;
  const SendOptions later{.delay = std::chrono::hours(1)};
  MeasuredHost host;
  for (int index = 0; index < cancels; ++index) {
    host.enqueue(delayed / cancels - 1, later);
    host.client().emit(event_name, payload(index), {.id = std::to_string(index), .delay = later.delay});
  }
  std::vector<double> times;
  for (int index = 0; index < cancels; ++index) {
    const double start = now_us();
    if (host.client().cancel(event_name, std::to_string(index)).at(0).result !=
        CancelledJob::Result::discarded)
      throw std::runtime_error("a job was not cancelled");
    times.push_back(now_us() - start);
  }
  std::ranges::sort(times);
  return rounded(times[cancels / 2]);
}

Figures measure_newcomer(Size size) {
  constexpr int newcomers = 100;
  HostOptions options = with_queue({{"key", "{key}"}, {"workers", 1}});
  options.events["jobs"][job_name]["settings"] = {{"sleep_ms", 10}, {"stamp", true}};
  MeasuredHost host(options);
  send_keyed(host, size.of(1'000'000), 1);
  std::vector<double> times;
  for (int index = 0; index < newcomers; ++index) {
    times.push_back(now_us());
    host.client().enqueue(job_name, queue_name,
                          R"({"key":"new)" + std::to_string(index) + R"(",)" + payload(index).substr(1));
    std::this_thread::sleep_for(std::chrono::milliseconds(47));
  }
  host.stop();
  const auto starts = host.counters().stamps();
  if (starts.size() != newcomers) throw std::runtime_error("not every new key has started");
  for (const auto& [index, time] : starts) times.at(index) = time - times.at(index);
  return percentiles(times);
}

// Over 5 s in which one job runs, or none, once the others have found out that they must wait.
double idle_commands(MeasuredHost& host, int jobs) {
  send_keyed(host, jobs, 1);
  std::this_thread::sleep_for(std::chrono::seconds(10));
  const int64_t before = host.redis_commands();
  std::this_thread::sleep_for(std::chrono::seconds(5));
  if (host.counters().calls() > 1) throw std::runtime_error("the jobs did not wait");
  return rounded(static_cast<double>(host.redis_commands() - before) / 5);
}

Figures measure_waiting_for_rules(Size size) {
  const json slow{{"settings", {{"sleep_ms", 60'000}}}};
  json idempotent = slow;
  idempotent["idempotency"]["key"] = "{key}";
  const json failing{{"timeout", "1ms"}, {"settings", {{"sleep_ms", 60'000}}}};
  Figures figures;
  const auto add = [&](const char* name, int jobs, const json& queue, const json& job) {
    HostOptions options = with_queue(queue);
    options.events["jobs"][job_name] = job;
    MeasuredHost host(options);
    figures[name] = idle_commands(host, jobs);
  };
  const int jobs = size.of(20'000);
  add("nothing", 1, json::object(), slow);
  add("key", jobs, {{"key", "{key}"}, {"ordered", true}}, slow);
  add("rate", jobs, {{"key", "{key}"}, {"per_key", {{"rate", "1/h"}}}}, json::object());
  add("breaker", jobs, {{"workers", 1}, {"breaker", {{"failures", 1}, {"pause", "1h"}}}}, failing);
  add("idempotency", jobs, json::object(), idempotent);
  return figures;
}

}  // namespace

std::vector<Scenario> rule_scenarios() {
  return {{"rules-ordered",
           [](Size size) -> Figures {
             return {{"few", drain_ordered(size.of(1'000'000), size.of(10'000))},
                     {"many", drain_ordered(size.of(1'000'000), size.of(1'000'000))}};
           }},
          {"rules-cancel",
           [](Size size) -> Figures {
             return {{"few_us", cancel_us(1000)}, {"many_us", cancel_us(size.of(1'000'000))}};
           }},
          {"rules-newcomer", measure_newcomer},
          {"rules-waiting", measure_waiting_for_rules}};
}

}  // namespace jobdock::bench
