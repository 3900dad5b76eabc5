#include "host/lease_keeper.hpp"

#include <Poco/Util/Timer.h>

#include "model/errors.hpp"
#include "model/ids.hpp"
#include "store/leases.hpp"
#include "store/status.hpp"

namespace jobdock::runner {

LeaseKeeper::LeaseKeeper(Redis& redis, Lease& lease, const Setup& setup, const Pools& pools,
                         RoutesPublisher& publisher, std::string identity, Describe describe, const Log& log)
    : redis_(redis),
      lease_(lease),
      length_(setup.lease),
      grace_(setup.grace()),
      interval_(std::min<Millis>(length_ / 5, std::chrono::seconds(1))),
      pools_(pools),
      publisher_(publisher),
      identity_(std::move(identity)),
      describe_(std::move(describe)),
      log_(log),
      outage_(log, "the lease's renewal"),
      id_(IdSource().id()) {
  renew();
  timer_ = std::make_unique<Poco::Util::Timer>();
  timer_->schedule(Poco::Util::Timer::func([this] { beat(); }), 0, interval_.count());
}

LeaseKeeper::~LeaseKeeper() {
  timer_.reset();
  try {
    forget_host(redis_, identity_);
    end_lease(redis_, id_);
  } catch (const Outage& error) {
    log_.warn("the lease cannot be ended; its jobs are recovered when it runs out",
              {{"error", error.what()}});
  }
}

void LeaseKeeper::beat() {
  const std::scoped_lock lock(mutex_);
  try {
    if (may_renew()) renew();
    if (Clock::now() >= others_back_at_) reap();
    outage_.succeeded();
  } catch (const std::exception& error) {
    outage_.failed(error.what());
    // After an outage every lease has run out.
    others_back_at_ = Clock::now() + 3 * interval_;
  }
}

// The workers stop by themselves as a lease runs out, even those of a pool that can do nothing.
bool LeaseKeeper::may_renew() {
  if (!is_giving_up_) return true;
  if (has_stuck_jobs()) {
    if (lease_.is_valid(Clock::now() - length_ / 10)) return false;
    log_.error("the lease was given up, so that other hosts get its jobs; taking a new one",
               {{"lease", id_}, {"error", pools_.stall_reason()}});
    id_ = IdSource().id();
  }
  is_giving_up_ = false;
  return true;
}

// An outage that the heartbeat shares does not count: the pools deliver their outcomes once it is over.
bool LeaseKeeper::has_stuck_jobs() const {
  return std::max(pools_.stuck_since(taken_at_), in_touch_since_) < Clock::now() - Pool::stuck_after;
}

void LeaseKeeper::renew() {
  // First, since commands route by what is published as soon as they see a live host.
  if (lease_.id().empty()) publisher_.publish(grace_, true);
  while (true) {
    const Instant sent = Clock::now();
    const bool is_new = id_ != lease_.id();
    if (is_new) publish_scripts(redis_);
    if (renew_lease(redis_, {id_, length_, describe_(), is_new, identity_})) {
      const Instant now = Clock::now();
      if (is_new) taken_at_ = now;
      if (is_new || outage_.active() || !lease_.is_valid(now)) in_touch_since_ = now;
      // Workers stop a little before Redis lets go, so that no job runs on two hosts at once.
      const Instant old_deadline = lease_.deadline().get();
      lease_.grant(id_, sent + length_ - length_ / 10);
      if (is_new || Clock::now() >= old_deadline) pools_.wake();
      is_giving_up_ = has_stuck_jobs();
      return publisher_.publish(grace_, now >= others_back_at_);
    }
    others_back_at_ = Clock::now() + 3 * interval_;
    log_.error("the lease was lost, and its jobs with it; taking a new one", {{"lease", id_}});
    id_ = IdSource().id();
  }
}

void LeaseKeeper::reap() {
  const Instant next_beat = Clock::now() + interval_;
  while (Clock::now() < next_beat) {
    const std::optional<Recovery> recovery = reap_expired_lease(redis_, id_);
    if (!recovery) return;
    if (recovery->jobs == 0) continue;
    log_.warn("jobs recovered from a host whose lease ran out",
              {{"queue", recovery->queue}, {"jobs", recovery->jobs}, {"lease", recovery->lease}});
  }
}

}  // namespace jobdock::runner
