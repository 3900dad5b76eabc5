// Offers this host's routes to Redis, which takes them while they are the highest-ranked that a live host
// holds.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "deploy/known_decisions.hpp"
#include "store/published_routes.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

// Thread-safe.
class RoutesPublisher {
 public:
  RoutesPublisher(Redis& redis, KnownDecisions& decisions, const Log& log, const Routes& routes);

  // For a reload. Routes that are new to this host get the decision's rank.
  void adopt(const Routes& routes, const Decision& decision);

  // For the heartbeat: shares the host's decisions, and offers its routes. Without `may_succeed`, they take
  // the place of no higher revision. Throws Outage.
  void publish(Millis grace, bool may_succeed);

  std::string revision() const { return own()->id; }

 private:
  std::shared_ptr<const Revision> own() const;

  Redis& redis_;
  KnownDecisions& decisions_;
  const Log& log_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Revision> own_;

  // Only the heartbeat uses these.
  std::string in_force_;
  std::string refusal_;
  int beats_out_of_force_ = 0;
};

}  // namespace jobdock::runner
