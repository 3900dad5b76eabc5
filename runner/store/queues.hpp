// What operators read and change of a queue.
#pragma once

#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "store/redis.hpp"

namespace jobdock::runner {

struct QueueFigures {
  std::string name;
  int64_t waiting = 0;  // due, and not claimed
  int64_t delayed = 0;  // not due yet
  int64_t running = 0;
  int64_t done = 0;
  int64_t discarded = 0;
  int64_t failed = 0;
  int64_t scaled_to = 0;  // 0: each host's config decides
  bool paused = false;
  int64_t oldest_ms = 0;
  int64_t retrying = 0;  // those of the delayed jobs that wait for another attempt
  int64_t put_off = 0;   // attempts that were retried or postponed

  bool operator==(const QueueFigures&) const = default;
  int64_t depth() const { return waiting; }
  int64_t unfinished() const { return waiting + delayed + running; }
};

// Of the declared queues, and of any other that still holds jobs, by name.
std::vector<QueueFigures> queue_figures(Redis& redis, const Names& declared);

void set_paused(Redis& redis, const std::string& queue, bool paused);

// 0 hands the number back to each host's config.
void set_workers(Redis& redis, const std::string& queue, int workers);

// Takes up to `limit` jobs that are not running, in short steps, and moves them to `target`, or discards
// them if that is empty. Returns how many it took.
int64_t empty_queue(Redis& redis, const std::string& queue, const std::string& target, int64_t limit);

}  // namespace jobdock::runner
