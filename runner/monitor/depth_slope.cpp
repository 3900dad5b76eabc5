#include "monitor/depth_slope.hpp"

#include <algorithm>
#include <cmath>

namespace jobdock::runner {
namespace {

constexpr size_t fewest_steps = 3;
constexpr size_t most_steps = 120;
// More would make the slope of a busy queue little smoother, and late.
constexpr int most_changes = 8;
// Jobs come whole, so even a smooth flow wavers by this many a second.
constexpr double least_slack = 2;

}  // namespace

void DepthSlope::add(int64_t time_ms, int64_t depth) {
  if (last_ && time_ms > last_->time_ms) steps_.push_front({time_ms - last_->time_ms, depth - last_->depth});
  if (steps_.size() > most_steps) steps_.pop_back();
  last_ = {time_ms, depth};
}

size_t DepthSlope::flat_steps_from(size_t first) const {
  size_t end = first;
  while (end < steps_.size() && steps_[end].change == 0) ++end;
  return end - first;
}

// Whether the depth has stood still for much longer than it did before each of its last few changes.
bool DepthSlope::has_stalled() const {
  const size_t flat = flat_steps_from(0);
  size_t usual = 0;
  for (size_t at = flat, changes = 0; at < steps_.size() && changes < most_changes / 2; ++changes) {
    const size_t gap = flat_steps_from(at + 1);
    usual = std::max(usual, gap);
    at += 1 + gap;
  }
  return flat >= fewest_steps + 2 * usual;
}

size_t DepthSlope::steps_alike() const {
  const size_t always_taken = std::max(fewest_steps, flat_steps_from(0) + 1);
  double low = steps_.front().rate();
  double high = low;
  size_t count = 0;
  for (int changes = 0; count < steps_.size() && changes < most_changes; ++count) {
    const double rate = steps_[count].rate();
    const double slack = std::max({least_slack, high - low, std::abs(low + high) / 4});
    if (count >= always_taken && (rate < low - slack || rate > high + slack)) break;
    low = std::min(low, rate);
    high = std::max(high, rate);
    if (steps_[count].change != 0) ++changes;
  }
  return count;
}

std::optional<double> DepthSlope::per_second() const {
  if (steps_.empty()) return std::nullopt;
  if (has_stalled()) return 0;
  Step whole{0, 0};
  int64_t greatest_rise = 0;
  int64_t greatest_fall = 0;
  for (size_t at = 0, count = steps_alike(); at < count; ++at) {
    whole.length_ms += steps_[at].length_ms;
    whole.change += steps_[at].change;
    greatest_rise = std::max(greatest_rise, steps_[at].change);
    greatest_fall = std::max(greatest_fall, -steps_[at].change);
  }
  // One more step the other way could undo so small a change.
  return whole.change >= -greatest_rise && whole.change <= greatest_fall ? 0 : whole.rate();
}

}  // namespace jobdock::runner
