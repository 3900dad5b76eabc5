// Writes the history, and the slopes of the depths. Only the host that keeps the watch has one.
#pragma once

#include <string>
#include <vector>

#include "monitor/depth_slope.hpp"
#include "store/history.hpp"
#include "store/watch.hpp"

namespace jobdock::runner {

// The queues and the inbox, now and over the last hour.
struct Survey {
  int64_t now_ms = 0;
  std::vector<QueueFigures> queues;  // the inbox, and then the queues by name
  ByName<HistoryPoints> history;     // of the finest span
};

class Sampler {
 public:
  Sampler(Redis& redis, std::string keeper) : redis_(redis), keeper_(std::move(keeper)) {}

  // Throws Outage or WatchLost, after which this object is of no more use.
  const Survey& take(const WatchTurn& turn, const Names& declared);

 private:
  const QueueFigures* last_sample(const std::string& queue) const;
  bool is_at_rest(const QueueFigures& queue) const;
  void follow(const std::vector<QueueFigures>& queues);
  void measure_slopes(const WatchTurn& turn, const std::vector<QueueFigures>& queues);

  Redis& redis_;
  const std::string keeper_;
  Survey survey_;
  ByName<DepthSlope> slopes_;
};

}  // namespace jobdock::runner
