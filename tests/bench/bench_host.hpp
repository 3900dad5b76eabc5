#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/child_process.hpp"
#include "workload.hpp"

namespace jobdock::bench {

// A real `jobdock run` with the benchmark's plugin, in a folder of its own. Apart from a log level of
// "warn" and the number of workers, it runs on the defaults. Every failure is a std::runtime_error.
class BenchHost {
 public:
  // Writes the config into a new folder under `scratch`.
  BenchHost(const std::filesystem::path& scratch, const std::string& redis, const Workload& workload);

  // Returns once the host has published its bindings and every worker has its handler.
  void start();
  // Returns once the host has drained and ended.
  void stop();

  // Runs a `jobdock` command on this host's config, and returns its output.
  std::string command(const test::Arguments& arguments) const;

  // Gives the plugin's file another hash, so that a reload takes it for a new version.
  void change_plugin();
  // Likewise for the routes.
  void change_routes();

  size_t resident_kib() const { return process_->usage().resident_kib; }
  uintmax_t data_bytes() const;

  const JobCounters& counters() const { return counters_; }

 private:
  test::Command jobdock_command(const test::Arguments& arguments) const;

  std::filesystem::path folder_;
  JobCounters counters_;
  int workers_;
  int changes_ = 0;
  std::optional<test::ChildProcess> process_;
};

}  // namespace jobdock::bench
