#include "pool/dispatch/autoscaler.hpp"

#include <algorithm>
#include <cmath>

namespace jobdock::runner {
namespace {

// A shorter wait is no reason to grow.
constexpr Millis tolerable_wait{250};
constexpr Millis calm_after_growing = std::chrono::seconds(10);
constexpr Millis calm_between_shrinks = std::chrono::seconds(5);
// A pool shrinks only while this much room is left, so that it does not have to grow again at once.
constexpr double headroom = 1.5;

}  // namespace

void Autoscaler::limit(int min, int max) {
  min_ = min;
  max_ = max;
  workers_ = std::clamp(workers_, min, max);
}

void Autoscaler::observe(const Load& load, Instant now) {
  if (next_decision() == never) {
    period_start_ = now;
    busy_time_ = starved_time_ = Nanos(0);
  } else {
    busy_time_ += (now - observed_at_) * last_.busy;
    if (last_.starving > 0) starved_time_ += now - observed_at_;
  }
  last_ = load;
  observed_at_ = now;
  if (now >= period_start_ + period) decide(load, now);
}

Instant Autoscaler::next_decision() const {
  const bool may_grow = workers_ < max_ && (last_.starving > 0 || starved_time_ > Nanos(0));
  return may_grow || workers_ > min_ ? period_start_ + period : never;
}

void Autoscaler::decide(const Load& load, Instant now) {
  const std::chrono::duration<double> length = now - period_start_;
  const bool starved = starved_time_ > length / 2 && load.wait >= tolerable_wait;
  peak_busy_ = std::max(peak_busy_, busy_time_ / length);
  period_start_ = now;
  busy_time_ = starved_time_ = Nanos(0);

  if (starved) {
    workers_ = std::min(max_, workers_ + static_cast<int>(std::min<int64_t>(workers_, load.starving)));
    shrink_at_ = now + calm_after_growing;
    peak_busy_ = 0;
  } else if (now >= shrink_at_) {
    const int needed = std::clamp(static_cast<int>(std::ceil(peak_busy_ * headroom)), min_, workers_);
    workers_ = (workers_ + needed) / 2;
    shrink_at_ = now + calm_between_shrinks;
    peak_busy_ = 0;
  }
}

}  // namespace jobdock::runner
