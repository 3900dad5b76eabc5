// `workers: {"min", "max"}`: up within seconds, and down slowly.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/units.hpp"

namespace jobdock::runner {

class Autoscaler {
 public:
  static constexpr Millis period{500};

  // How a pool stands, from one call to the next.
  struct Load {
    int busy = 0;
    // Jobs that could start but for the lack of a worker. Those that wait for `rate` are not among them.
    int64_t starving = 0;
    Millis wait{0};  // of the job that was claimed last, and the time since
  };

  // Keeps the present number, if it is within the new limits.
  void limit(int min, int max);
  void observe(const Load& load, Instant now);
  // From `queue scale`, which overrules the limits; 0 ends that.
  void fix_at(int workers) { fixed_ = workers; }

  int workers() const { return workers_within(min_, max_); }
  // How many it would have under other limits.
  int workers_within(int min, int max) const { return fixed_ > 0 ? fixed_ : std::clamp(workers_, min, max); }
  // When observe() should next be called; never while there is nothing to decide.
  Instant next_decision() const;

 private:
  void decide(const Load& load, Instant now);

  int min_ = 1;
  int max_ = 1;
  int workers_ = 1;
  int fixed_ = 0;

  Load last_;
  Instant observed_at_;
  Instant period_start_;
  Nanos busy_time_{0};  // summed over workers
  Nanos starved_time_{0};

  Instant shrink_at_;
  double peak_busy_ = 0;  // the highest mean of any period since the last change
};

}  // namespace jobdock::runner
