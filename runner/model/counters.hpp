// What one host has counted since it started. Any thread may read it, and counting an attempt takes no lock.
#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "model/names.hpp"
#include "model/units.hpp"

namespace jobdock::runner {

struct Histogram {
  // Each bucket's upper bound, in seconds. One more bucket has none.
  static constexpr std::array<double, 15> bounds{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
                                                 1,     2.5,   10,   30,    120,  600, 3600};

  // Where the speed of this matters, the first bucket is the one.
  static size_t bucket_of(double seconds) {
    size_t bucket = 0;
    while (bucket < bounds.size() && seconds > bounds[bucket]) ++bucket;
    return bucket;
  }

  std::array<int64_t, bounds.size() + 1> buckets{};
  double sum_seconds = 0;  // nanoseconds would overflow with three backlogs of a million jobs for an hour
};

struct Attempts {
  enum Result : uint8_t { done, discarded, retried, postponed, failed };
  static constexpr std::array<std::string_view, 5> result_names{"done", "discarded", "retried", "postponed",
                                                                "failed"};

  int64_t failures() const { return results[retried] + results[postponed] + results[failed]; }
  int64_t total() const { return results[done] + results[discarded] + failures(); }

  std::array<int64_t, result_names.size()> results{};
  Histogram waits;
  Histogram runs;
};

// Only one thread counts with it, and so needs no locked instruction.
class AttemptCounter {
 public:
  void count(Attempts::Result result, Nanos wait_time, Nanos run_time) {
    increase(counted_.results[result], 1);
    observe(counted_.waits, wait_time);
    observe(counted_.runs, run_time);
  }

  void add_to(Attempts& total) const;

 private:
  template <class Number>
  static void increase(Number& number, std::type_identity_t<Number> by) {
    const std::atomic_ref<Number> shared(number);
    shared.store(shared.load(std::memory_order_relaxed) + by, std::memory_order_relaxed);
  }

  static void observe(Histogram& histogram, Nanos time) {
    const double seconds = std::chrono::duration<double>(time).count();
    increase(histogram.buckets[Histogram::bucket_of(seconds)], 1);
    increase(histogram.sum_seconds, seconds);
  }

  mutable Attempts counted_;  // reached only through atomic_ref
};

// What attempts are told apart by. The last two are empty unless a listener queued the job.
struct JobLabels {
  std::string queue;
  std::string job;
  std::string event;
  std::string listener;

  std::strong_ordering operator<=>(const JobLabels&) const = default;
};

// Crashes, or rollbacks, by plugin.
class PluginFaults {
 public:
  // No more than this many of a plugin's count as recent.
  static constexpr int max_recent = 1000;

  struct Tally {
    int64_t total = 0;
    int64_t recent = 0;
    std::string last_cause;
  };

  void add(const std::string& plugin, std::string cause);
  ByName<Tally> tally(Instant recent_from) const;

 private:
  struct Entry {
    Tally tally;
    std::deque<Instant> times;
  };

  mutable std::mutex mutex_;
  ByName<Entry> entries_;
};

// The counters and timings that handlers keep, by job.count() and job.time(). Thread-safe.
class HandlerMetrics {
 public:
  static constexpr size_t max_names = 100;  // of one job on one queue

  struct Labels {
    std::string_view queue;
    std::string_view job;
    std::string_view build;  // of the plugin
  };
  struct Figure {
    std::optional<double> count;
    std::optional<Histogram> timings;
    std::string build;  // that last added to it
  };
  struct OfJob {
    ByName<Figure> figures;
    int64_t dropped = 0;  // values whose name was past the limit
    std::string warned_build;
  };
  using All = ByName<ByName<OfJob>>;  // by queue and job

  enum class Kind { count, nanoseconds };
  // Returns true for the first value of a build that is dropped.
  bool add(const Labels& labels, std::string_view name, Kind kind, uint64_t amount);
  All all() const;

 private:
  mutable std::mutex mutex_;
  All all_;
};

class Counters {
 public:
  using Visit = std::function<void(const JobLabels& labels, const AttemptCounter& counter)>;

  // It lives as long as this object.
  AttemptCounter& of(const JobLabels& labels);
  void each_counter(const Visit& visit) const;

  PluginFaults crashes;  // of worker processes, also while they load
  PluginFaults rollbacks;
  HandlerMetrics handlers;

 private:
  mutable std::mutex mutex_;
  std::map<JobLabels, AttemptCounter> counters_;
};

}  // namespace jobdock::runner
