// What the queues and the inbox held and did, over the last hour, day and week.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "store/queues.hpp"

namespace jobdock::runner {

struct HistorySpan {
  std::string_view name;
  Millis step;
  Millis length;
};

inline constexpr std::array<HistorySpan, 3> history_spans{
    {{"hour", std::chrono::seconds(5), std::chrono::hours(1)},
     {"day", std::chrono::minutes(2), std::chrono::days(1)},
     {"week", std::chrono::minutes(15), std::chrono::weeks(1)}}};
inline constexpr const HistorySpan& finest_span = history_spans.front();

// Stands for the inbox where a queue's name would, as no queue has an empty one.
inline constexpr std::string_view inbox_name{""};

// One step. The inbox has a point for each step that was sampled; a queue only for those in which it held
// or did something.
struct HistoryPoint {
  int64_t time_ms = 0;  // of the step's start
  // The highest within the step.
  int64_t depth = 0;
  int64_t oldest_ms = 0;
  // Sums.
  int64_t sampled_ms = 0;  // the time that the counts cover; only the inbox's points tell it
  int64_t arrived = 0;
  int64_t ended = 0;
  int64_t put_off = 0;
  int64_t failed = 0;
};

// Oldest first.
using HistoryPoints = std::vector<HistoryPoint>;

// As a queue's: messages that were routed are `done`, and those that could not be are `failed`.
QueueFigures inbox_figures(Redis& redis);

// Adds one sample of each to every span, and returns the finest span's latest point for each. `elapsed` is
// the time since the last sample, or 0 after a gap. Throws LeadLost unless `leader` has the lead.
HistoryPoints record_history(Redis& redis, const std::string& leader, int64_t now_ms, Millis elapsed,
                             const std::vector<QueueFigures>& queues);

// The latest `count` points of each queue, however old they are.
std::vector<HistoryPoints> read_history(Redis& redis, const HistorySpan& span,
                                        const std::vector<std::string>& queues, int64_t count);

// How many points a series keeps: a little more than its span, to compare with a whole span before.
constexpr int64_t points_kept(const HistorySpan& span) {
  return span.length / span.step + 24;
}

// What passed through a queue or the inbox over some steps of its history.
struct Throughput {
  // Over the steps of the finest span that reach into the time since `from_ms`.
  static Throughput since(const HistoryPoints& points, int64_t from_ms) {
    Throughput throughput;
    for (auto point = points.rbegin(); point != points.rend(); ++point) {
      if (point->time_ms + finest_span.step.count() <= from_ms) break;
      throughput.add(*point);
    }
    return throughput;
  }

  void add(const HistoryPoint& point) {
    sampled_ms += point.sampled_ms;
    arrived += point.arrived;
    ended += point.ended;
    put_off += point.put_off;
    failed += point.failed;
  }

  int64_t attempts() const { return ended + put_off; }
  // A postponed attempt counts, or a service that is down would show nowhere.
  double failure_rate() const { return std::min(1.0, ratio(put_off + failed, attempts())); }
  // A second. They need `sampled_ms`, which a queue takes from the inbox's points of the same steps.
  double rate_in() const { return ratio(arrived * 1000, sampled_ms); }
  double rate_out() const { return ratio(ended * 1000, sampled_ms); }

  int64_t sampled_ms = 0;
  int64_t arrived = 0;
  int64_t ended = 0;
  int64_t put_off = 0;
  int64_t failed = 0;

 private:
  static double ratio(int64_t part, int64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  }
};

}  // namespace jobdock::runner
