// The benchmark's jobs: their names, their data, and the count of those that have run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace jobdock::bench {

inline constexpr const char* event_name = "Ordered";
inline constexpr const char* job_name = "Order";
inline constexpr const char* queue_name = "bench";

struct Workload {
  int workers = 1;
  int sleep_ms = 0;
  bool stamp = false;
  int start_ms = 0;    // that a handler takes to construct, as if it connected to a server
  std::string outbox;  // a database's URL, if there is to be one
};

// The 101 bytes that the peers' jobs carry.
std::string payload(int index);

// A job's index is its order's id less this.
inline constexpr int64_t first_order_id = 10'000'000;
// Jobs from this index on get no stamp, so that a flood can run beside the jobs that are timed.
inline constexpr int first_unstamped_job = 10'000'000;

// CLOCK_MONOTONIC in microseconds, which all processes share.
double now_us();

// What the benchmark's handlers have done, in a file that the adapter and the workers all map.
// Any thread may use it.
class JobCounters {
 public:
  // Creates the file if it is missing. Throws std::system_error.
  explicit JobCounters(const std::filesystem::path& file);
  JobCounters(const JobCounters&) = delete;
  JobCounters& operator=(const JobCounters&) = delete;
  ~JobCounters();

  void count_handlers(int change);
  void count_call();
  // Throws std::out_of_range past the file's room, which is some millions.
  void stamp(int64_t job, double time_us);

  int handlers() const;
  int64_t calls() const;
  // Each stamp's job and time. Only for when the workers have ended.
  std::vector<std::pair<int64_t, double>> stamps() const;

 private:
  struct Layout;
  Layout* shared_;
};

}  // namespace jobdock::bench
