// The heartbeat: renews this host's lease, and recovers the jobs of hosts whose lease ran out. A lease
// says that its jobs are being worked on, so one with jobs that a pool is stuck with is left to run out.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "config/setup.hpp"
#include "deploy/routes_publisher.hpp"
#include "pool/plan.hpp"
#include "pool/pools.hpp"
#include "system/loop.hpp"

namespace Poco::Util {
class Timer;
}

namespace jobdock::runner {

class LeaseKeeper {
 public:
  // Returns the host's description, which other hosts and commands read.
  using Describe = std::function<std::string()>;

  // Takes a lease, or throws Outage.
  LeaseKeeper(Redis& redis, Lease& lease, const Setup& setup, const Pools& pools, RoutesPublisher& publisher,
              std::string identity, Describe describe, const Log& log);
  LeaseKeeper(const LeaseKeeper&) = delete;
  LeaseKeeper& operator=(const LeaseKeeper&) = delete;
  // Ends the lease, which returns the jobs that it still holds. No worker may be left by then.
  ~LeaseKeeper();

  // Out of turn, so that a change shows at once. Thread-safe; an outage is only logged.
  void beat();

 private:
  bool may_renew();
  bool has_stuck_jobs() const;
  void renew();
  void reap();

  Redis& redis_;
  Lease& lease_;
  const Millis length_;
  const Millis grace_;
  const Millis interval_;
  const Pools& pools_;
  RoutesPublisher& publisher_;
  const std::string identity_;
  const Describe describe_;
  const Log& log_;

  std::mutex mutex_;
  OutageTracker outage_;
  std::string id_;
  Instant taken_at_;
  Instant in_touch_since_;  // with Redis, and with no gap in the lease
  bool is_giving_up_ = false;
  Instant others_back_at_;  // after an outage, when the hosts that live have had the time to say so
  std::unique_ptr<Poco::Util::Timer> timer_;
};

}  // namespace jobdock::runner
