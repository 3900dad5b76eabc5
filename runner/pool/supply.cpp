#include "pool/supply.hpp"

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// A connection can die without a sign, and the bell with it.
constexpr Millis safety_interval = std::chrono::seconds(5);
// Without a bell the queue is polled, and now and then Redis is asked for one again.
constexpr Millis poll_interval{100};
constexpr Millis subscribe_interval = std::chrono::seconds(1);
constexpr Millis lease_poll_interval{20};

}  // namespace

Supply::Supply(const PoolSite& site) : site_(site), trouble_(site.log, "queue " + quote(site.queue)) {}

bool Supply::can_open(Instant now) const {
  return now >= next_open_ && site_.lease.is_valid(now) && site_.lease.id() != lost_lease_;
}

std::vector<Token> Supply::open() {
  if (!session_) session_.emplace(site_.redis, site_.lease.id(), site_.queue, site_.pools);
  expect_news();
  return session_->open();
}

void Supply::interrupt(const std::string& error, Instant now) {
  if (session_) session_->close();
  next_open_ = now + trouble_.failed(error);
}

void Supply::forget_lease() {
  lost_lease_ = session_->lease();
  session_.reset();
}

void Supply::watch(Poller& poller, bool wants_jobs) const {
  const Instant now = Clock::now();
  if (!site_.lease.is_valid(now)) poller.wake_by(now + lease_poll_interval);
  if (!is_open())
    return poller.wake_by(can_open(now) ? now : std::max(next_open_, now + lease_poll_interval));
  if (session_->has_bell()) poller.watch(session_->bell_fd());
  poller.wake_by(next_check_);
  if (wants_jobs && !exhausted_) poller.wake_by(next_start_);
}

void Supply::update(const Poller& poller) {
  if (!is_open() || !session_->has_bell() || !poller.ready(session_->bell_fd())) return;
  session_->silence_bell();
  expect_news();
}

Claim Supply::exchange(const Endings& endings, const ClaimRequest& request) {
  // Before the claim, so that no ring falls between the two.
  if (!session_->has_bell() && Clock::now() >= next_subscribe_) {
    next_subscribe_ = Clock::now() + subscribe_interval;
    session_->subscribe();
  }
  Claim claim = session_->exchange(endings, request);
  trouble_.succeeded();
  exchanged_at_ = Clock::now();
  exchanged_at_ms_ = claim.now_ms;
  paused_ = claim.paused;
  waiting_ = claim.waiting;
  exhausted_ = claim.exhausted;
  const Millis longest = session_->has_bell() ? safety_interval : poll_interval;
  next_check_ = exchanged_at_ + std::min(claim.next_due.value_or(longest), longest);
  next_start_ = exchanged_at_ + claim.next_start;
  return claim;
}

int64_t Supply::time_ms(Instant now) const {
  return exchanged_at_ms_ + std::chrono::floor<Millis>(std::max(now, exchanged_at_) - exchanged_at_).count();
}

}  // namespace jobdock::runner
