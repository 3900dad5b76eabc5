// How fast a queue's depth changes, from samples that are about a second apart. It does no I/O.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "model/names.hpp"

namespace jobdock::runner {

// No one window suits all queues: a long one is wrong for long after a burst, and a short one sees nothing
// move between two slow jobs. So this starts with the last few samples, and looks further back only while
// the depth behaved alike.
class DepthSlope {
 public:
  void add(int64_t time_ms, int64_t depth);

  // In jobs a second; 0 if it only wavers. Nothing before the second sample.
  std::optional<double> per_second() const;

 private:
  struct Sample {
    int64_t time_ms;
    int64_t depth;
  };
  struct Step {
    int64_t length_ms;
    int64_t change;

    double rate() const { return static_cast<double>(change) * 1000 / static_cast<double>(length_ms); }
  };

  size_t flat_steps_from(size_t first) const;
  bool has_stalled() const;
  size_t steps_alike() const;

  std::optional<Sample> last_;
  std::deque<Step> steps_;  // newest first
};

// What the leader tells all readers. A queue that is empty has none.
struct DepthSlopes {
  int64_t time_ms = 0;
  ByName<double> queues;
};

}  // namespace jobdock::runner
