#include "deploy/routes_publisher.hpp"

#include <algorithm>

#include "model/json_scan.hpp"
#include "model/text.hpp"
#include "store/leases.hpp"
#include "store/published_routes.hpp"

namespace jobdock::runner {
namespace {

bool is_held_by_a_host(Redis& redis, const std::string& revision) {
  return std::ranges::any_of(live_hosts(redis), [&](const LiveHost& host) {
    return is_json(host.description) &&
           outline_json(host.description, "a host").member("revision") == quote(revision);
  });
}

}  // namespace

void RoutesPublisher::adopt(const Routes& routes) {
  const std::scoped_lock lock(mutex_);
  routes_ = routes;
  revision_ = revision_id(routes);
  pending_ = true;
}

void RoutesPublisher::flush() {
  const std::scoped_lock lock(mutex_);
  if (pending_) publish_routes(redis_, routes_);
  pending_ = false;
}

void RoutesPublisher::observe(const std::string& published, Millis orphan_time) {
  const std::scoped_lock lock(mutex_);
  pending_ |= published.empty();
  if (published != foreign_revision_ || published == revision_) foreign_sightings_ = 0;
  foreign_revision_ = published;
  if (pending_ || published == revision_) return;

  const Instant now = Clock::now();
  if (++foreign_sightings_ == 1 || is_held_by_a_host(redis_, published)) foreign_held_at_ = now;
  pending_ = now > foreign_held_at_ + orphan_time;
  if (pending_)
    log_.warn("no live host has the routes in Redis, so this host's replace them",
              {{"own", revision_}, {"published", published}});
  // Hosts that reload together differ for a moment.
  if (pending_ || foreign_sightings_ != 3) return;
  log_.warn(
      "this host's bindings differ from the last that a host loaded, by which all hosts route; give every "
      "host the same files, and run `jobdock reload`",
      {{"own", revision_}, {"published", published}});
}

std::string RoutesPublisher::revision() const {
  const std::scoped_lock lock(mutex_);
  return revision_;
}

}  // namespace jobdock::runner
