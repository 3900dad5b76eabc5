// Lets a benchmark harness measure jobdock as it measures other job runners: through a real host, worker
// process and plugin, with jobdock::Client as the producer.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <jobdock/client.hpp>
#include <nlohmann/json.hpp>
#include <thread>

#include "bench_host.hpp"
#include "workload.hpp"

namespace jobdock::bench {
namespace {

using nlohmann::json;

constexpr const char* usage =
    R"(Usage: bench-adapter info | produce JOBS BATCH RATE | work WORKERS SLEEP_MS STAMP

BENCH_REDIS_PORT names an empty Redis on 127.0.0.1, and BENCH_SCRATCH a temporary folder. Each command
prints JSON as its last line. Times are CLOCK_MONOTONIC microseconds.

  info     Run it first. Prints {"version", "pending"}: Redis commands that sum to the unfinished jobs.
  produce  Enqueues JOBS, BATCH at a time, at RATE jobs/s unless 0. Prints {"calls": [[start, end], ...]}.
  work     Prints "ready", waits for a line on stdin, and works until SIGTERM.
           Prints {"done", "starts": [[job, time], ...]}; "starts" is filled if STAMP is 1.
)";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set");
  return value;
}

std::string redis_url() {
  return "redis://127.0.0.1:" + environment("BENCH_REDIS_PORT");
}

json info() {
  // Until a host has published its bindings, a client sends to the inbox instead of the queue.
  BenchHost host(environment("BENCH_SCRATCH"), redis_url(), {});
  host.start();
  host.stop();

  // The harness joins these words into an inline command, so the script brings its own quotes.
  const std::string count_pending =
      "\"local n = redis.call('LLEN', '{jobdock}:waiting:' .. ARGV[1]) "
      "for _, lease in ipairs(redis.call('ZRANGE', '{jobdock}:leases', 0, -1)) do "
      "n = n + redis.call('HLEN', '{jobdock}:held:' .. lease .. ':' .. ARGV[1]) end return n\"";
  return {{"version", JOBDOCK_VERSION}, {"pending", json::array({{"EVAL", count_pending, "0", queue_name}})}};
}

json produce(int jobs, int batch, int rate) {
  if (batch < 1) throw std::runtime_error("BATCH must be at least 1");
  Client client(redis_url());
  std::vector<std::pair<double, double>> calls;
  std::vector<Message> messages;
  const auto origin = std::chrono::steady_clock::now();
  for (int first = 0; first < jobs; first += batch) {
    if (rate > 0) std::this_thread::sleep_until(origin + std::chrono::duration<double>(1.0 * first / rate));
    messages.clear();
    for (int index = first; index < std::min(first + batch, jobs); ++index) {
      messages.push_back({.job = job_name, .queue = queue_name, .data = payload(index)});
    }
    const double start = now_us();
    const Receipt receipt = batch == 1 ? client.enqueue(job_name, queue_name, messages.front().data)
                                       : client.send(messages).front();
    calls.emplace_back(start, now_us());
    if (!receipt.routed) throw std::runtime_error("the jobs went to the inbox; run `info` first");
  }
  return {{"calls", calls}};
}

json work(const Workload& workload) {
  BenchHost host(environment("BENCH_SCRATCH"), redis_url(), workload);
  host.command({"queue", "pause", queue_name});
  host.start();

  sigset_t terminate;
  sigemptyset(&terminate);
  sigaddset(&terminate, SIGTERM);
  sigprocmask(SIG_BLOCK, &terminate, nullptr);

  std::cout << "ready" << std::endl;
  std::string go;
  std::getline(std::cin, go);
  host.command({"queue", "resume", queue_name});

  int received = 0;
  sigwait(&terminate, &received);
  host.stop();
  return {{"done", host.counters().calls()}, {"starts", host.counters().stamps()}};
}

int run(const std::vector<std::string>& words) {
  const auto number = [&](size_t index) { return std::stoi(words[index]); };
  if (words.size() == 1 && words[0] == "info") {
    std::cout << info() << '\n';
  } else if (words.size() == 4 && words[0] == "produce") {
    std::cout << produce(number(1), number(2), number(3)) << '\n';
  } else if (words.size() == 4 && words[0] == "work") {
    std::cout << work({.workers = number(1), .sleep_ms = number(2), .stamp = number(3) == 1}) << '\n';
  } else {
    std::cerr << usage;
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace jobdock::bench

int main(int argc, char** argv) {
  try {
    return jobdock::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "bench-adapter: " << error.what() << '\n';
    return 1;
  }
}
