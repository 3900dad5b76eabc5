#include "deploy/routes_publisher.hpp"
#include <utility>

namespace jobdock::runner {

RoutesPublisher::RoutesPublisher(Redis& redis, KnownDecisions& decisions, const Log& log,
                                 const Routes& routes)
    : redis_(redis),
      decisions_(decisions),
      log_(log),
      own_(std::make_shared<const Revision>(Revision{revision_id(routes), routes})) {
  decisions_.propose(routes_subject(own_->id), {.state = Decision::State::active});
}

void RoutesPublisher::adopt(const Routes& routes, const Decision& decision) {
  auto next = std::make_shared<const Revision>(Revision{revision_id(routes), routes});
  const std::scoped_lock lock(mutex_);
  if (next->id != own_->id) decisions_.decide(routes_subject(next->id), decision);
  own_ = std::move(next);
}

void RoutesPublisher::publish(Millis grace, bool may_succeed) {
  const std::shared_ptr<const Revision> revision = own();
  const bool was_out_of_force = beats_out_of_force_ > 0;
  decisions_.share();
  // Redis may have lost all, and then the host of the routes that were in force comes first.
  if (was_out_of_force && !may_succeed && revision_in_force(redis_).empty()) return;
  const auto [in_force, refusal] = offer_routes(redis_, {*revision, grace, may_succeed});
  if (std::exchange(refusal_, refusal) != refusal && !refusal.empty())
    log_.error("this host's routes cannot come into force yet", {{"error", refusal}});

  // Hosts that reload together differ for a moment.
  constexpr int beats_to_warn = 3;
  if (in_force == revision->id && beats_out_of_force_ >= beats_to_warn)
    log_.info("this host's routes are in force", {{"own", in_force}, {"before", in_force_}});
  beats_out_of_force_ = in_force == revision->id ? 0 : in_force == in_force_ ? beats_out_of_force_ + 1 : 1;
  in_force_ = in_force;
  if (beats_out_of_force_ != beats_to_warn) return;
  log_.warn(
      "this host's bindings differ from those by which all hosts route; give every host the same files, and "
      "run "
      "`jobdock reload`",
      {{"own", revision->id}, {"published", in_force}});
}

std::shared_ptr<const Revision> RoutesPublisher::own() const {
  const std::scoped_lock lock(mutex_);
  return own_;
}

}  // namespace jobdock::runner
