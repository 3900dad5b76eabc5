#include "bench_host.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

namespace jobdock::bench {
namespace {

using nlohmann::json;

std::filesystem::path make_folder(const std::filesystem::path& scratch) {
  std::filesystem::path folder = absolute(scratch) / ("jobdock-" + std::to_string(getpid()));
  create_directories(folder / "plugins");
  return folder;
}

// Returns the output.
std::string require_success(const std::string& command, test::Exit exit) {
  if (exit.code == 0) return std::move(exit.out);
  throw std::runtime_error("jobdock " + command + " ended with code " + std::to_string(exit.code) + ":\n" +
                           test::last_lines(exit.err));
}

}  // namespace

BenchHost::BenchHost(const std::filesystem::path& scratch, const std::string& redis, const Workload& workload)
    : folder_(make_folder(scratch)), counters_(folder_ / "counters"), workers_(workload.workers) {
  copy_file(BENCH_PLUGIN, folder_ / "plugins/bench.so");
  json setup{
      {"redis", redis}, {"data", "var"}, {"http", {{"listen", "127.0.0.1:0"}}}, {"log", {{"level", "warn"}}}};
  if (!workload.outbox.empty()) setup["outbox"] = workload.outbox;
  std::ofstream(folder_ / "jobdock.json") << setup;

  json events;
  events["events"][event_name]["listeners"][job_name] = {{"job", job_name}, {"queue", queue_name}};
  events["queues"][queue_name]["workers"] = workload.workers;
  events["jobs"][job_name]["settings"] = {{"counters", folder_ / "counters"},
                                          {"sleep_ms", workload.sleep_ms},
                                          {"stamp", workload.stamp},
                                          {"start_ms", workload.start_ms}};
  std::ofstream(folder_ / "events.json") << events;
}

void BenchHost::start() {
  const test::ChildProcess& host = process_.emplace(jobdock_command({"run"}));
  // At level "warn" the host does not log that it is ready.
  test::wait_until("the host is ready", [&] {
    if (!host.running()) throw std::runtime_error("the host did not start: " + host.err());
    return counters_.handlers() >= workers_ && !json::parse(command({"host", "list", "--json"})).empty();
  });
}

void BenchHost::stop() {
  process_->signal(SIGTERM);
  require_success("run", process_->join());
}

void BenchHost::change_plugin() {
  copy_file(BENCH_PLUGIN, folder_ / "plugins/bench.so", std::filesystem::copy_options::overwrite_existing);
  std::ofstream(folder_ / "plugins/bench.so", std::ios::app) << ++changes_;
}

void BenchHost::change_routes() {
  test::write_file(folder_ / "events.d/changed.json",
                   json{{"events", {{"Event" + std::to_string(++changes_), json::object()}}}}.dump());
}

uintmax_t BenchHost::data_bytes() const {
  uintmax_t bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder_ / "var")) {
    if (file.is_regular_file()) bytes += file.file_size();
  }
  return bytes;
}

std::string BenchHost::command(const test::Arguments& arguments) const {
  // Commands are timed, which a wait that polls would blur.
  return require_success(arguments.front(), test::ChildProcess(jobdock_command(arguments)).join());
}

// The peers' harness counts the CPU and the memory of the adapter's process group, so the host stays in it.
test::Command BenchHost::jobdock_command(const test::Arguments& arguments) const {
  test::Arguments words{test::build_folder() / "bin/jobdock"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.insert(words.end(), {"--config", folder_});
  return {.arguments = words, .own_group = false};
}

}  // namespace jobdock::bench
