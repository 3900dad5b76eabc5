// What only a host itself can tell. It goes out with each heartbeat, as "pulse" in the host's description.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "model/counters.hpp"

namespace jobdock::runner {

// How much work was done lately. Each figure is per second, so those of several hosts add up.
struct Activity {
  double attempts = 0;
  double failures = 0;
  double wait_seconds = 0;
  double run_seconds = 0;

  void add(const Activity& other, double factor = 1);
  // These need some attempts.
  double failure_rate() const { return failures / attempts; }
  double mean_wait_ms() const { return wait_seconds * 1000 / attempts; }
  double mean_run_ms() const { return run_seconds * 1000 / attempts; }
};

struct JobActivity {
  JobLabels source;
  Activity activity;
};

// A host's part of what a rule measures.
struct HostReading {
  std::string rule;
  std::string subject;
  int64_t value = 0;
  std::string detail;
};

struct HostFigures {
  std::vector<JobActivity> jobs;
  std::vector<HostReading> readings;
};

// Those of all live hosts, together.
struct FleetFigures : HostFigures {
  int64_t hosts = 0;
  ByName<int64_t> workers;  // of each queue that a host serves
};

// Turns a host's running totals into rates.
class ActivityMeter {
 public:
  static constexpr Millis window = std::chrono::seconds(10);

  // Of the jobs that ran within the window.
  std::vector<JobActivity> measure(const Counters& counters, Instant now);

 private:
  struct Snapshot {
    Instant time;
    std::map<const AttemptCounter*, Activity> totals;
  };

  std::deque<Snapshot> snapshots_{Snapshot{Clock::now()}};
};

}  // namespace jobdock::runner
