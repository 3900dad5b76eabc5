#pragma once

#include <optional>
#include <stop_token>

#include "redis/redis.hpp"
#include "sql/failed_jobs.hpp"
#include "sql/markers.hpp"
#include "system/log.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// Moves the first failures of the dead list to SQL, or waits a while for one to come. They leave Redis only
// once they have their rows, so the step is safe to cut short, and to run on several hosts at once.
void archive_failures(Redis& redis, FailedJobs& failed_jobs, const std::stop_token& stop);

// Keeps the dead list empty, for as long as it lives. Let it outlive the pools: as it ends, it takes a
// moment to archive their last failures.
class Archiver {
 public:
  // If the database answers, its table exists by the time this returns. Throws UnsupportedDatabase.
  Archiver(Redis& redis, FailedJobs& failed_jobs, const Log& log);
  Archiver(const Archiver&) = delete;
  Archiver& operator=(const Archiver&) = delete;
  ~Archiver();

 private:
  void step(const std::stop_token& stop);

  Redis& redis_;
  FailedJobs& failed_jobs_;
  const Log& log_;
  Markers markers_;
  bool prepared_ = false;
  std::optional<Loop> loop_;
};

}  // namespace jobdock::runner
