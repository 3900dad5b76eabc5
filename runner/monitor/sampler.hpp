// Writes the history, and the slopes of the depths. Only the leader has one.
#pragma once

#include <string>
#include <vector>

#include "monitor/depth_slope.hpp"
#include "store/history.hpp"
#include "store/monitor_lead.hpp"

namespace jobdock::runner {

// The queues and the inbox, now and over the last hour.
struct QueueSamples {
  int64_t now_ms = 0;
  std::vector<QueueFigures> queues;  // the inbox, and then the queues by name
  ByName<HistoryPoints> history;     // of the finest span
};

class Sampler {
 public:
  Sampler(Redis& redis, std::string leader) : redis_(redis), leader_(std::move(leader)) {}

  // Throws Outage or LeadLost, after which this object is of no more use.
  const QueueSamples& take(const LeadTurn& turn, const Names& declared);

 private:
  const QueueFigures* last_sample(const std::string& queue) const;
  bool is_at_rest(const QueueFigures& queue) const;
  void follow(const std::vector<QueueFigures>& queues);
  void measure_slopes(const LeadTurn& turn, const std::vector<QueueFigures>& queues);

  Redis& redis_;
  const std::string leader_;
  QueueSamples samples_;
  ByName<DepthSlope> slopes_;
};

}  // namespace jobdock::runner
