// What the queues and their jobs are doing now, over all hosts.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "monitor/host_figures.hpp"
#include "store/history.hpp"

namespace jobdock::runner {

struct QueueRates {
  // A queue has the first of these that applies.
  enum class Trend : uint8_t { paused, no_host, keeping_up, draining, steady, growing };

  QueueFigures figures;
  Throughput throughput;
  int64_t workers = 0;
  ByName<Activity> jobs;  // those that ran lately
  double depth_rate = 0;  // the slope of its depth, in jobs a second

  Trend trend() const;
  // Until its depth is 0 at that slope; nothing if it does not shrink.
  std::optional<int64_t> drain_ms() const;
};

struct Rates {
  QueueRates inbox;
  std::vector<QueueRates> queues;
  std::map<JobLabels, Activity> listeners;  // those whose jobs ran lately
  int64_t hosts = 0;
};

Rates read_rates(Redis& redis, const Routes& routes);
std::string to_json(const Rates& rates);

}  // namespace jobdock::runner
