// Keeps this host's routes in Redis, for as long as they are the last that any live host loaded.
#pragma once

#include <mutex>
#include <string>

#include "config/bindings.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

class Redis;

// Thread-safe.
class RoutesPublisher {
 public:
  RoutesPublisher(Redis& redis, const Log& log, const Routes& routes) : redis_(redis), log_(log) {
    adopt(routes);
  }

  // They go out with the next flush().
  void adopt(const Routes& routes);
  // Throws Outage.
  void flush();
  // Takes note of the revision that Redis has, which is "" if it has lost its data. One that no live host
  // has had for `patience` gives way to this host's: Redis may be back on an old snapshot. Throws Outage.
  void observe(const std::string& published, Millis orphan_time);

  std::string revision() const;

 private:
  Redis& redis_;
  const Log& log_;
  mutable std::mutex mutex_;
  Routes routes_;
  std::string revision_;
  bool pending_ = false;
  std::string foreign_revision_;
  int foreign_sightings_ = 0;
  Instant foreign_held_at_;
};

}  // namespace jobdock::runner
