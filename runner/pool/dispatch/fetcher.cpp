#include "pool/dispatch/fetcher.hpp"

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// A connection can die without a sign, and the subscription with it.
constexpr Millis safety_interval = std::chrono::seconds(5);
// Without a subscription the queue is polled, and now and then Redis is asked for one again.
constexpr Millis poll_interval{100};
constexpr Millis subscribe_interval = std::chrono::seconds(1);
constexpr Millis lease_poll_interval{20};

}  // namespace

Fetcher::Fetcher(const PoolContext& context)
    : context_(context), outage_(context.log, "queue " + quote(context.queue)) {}

bool Fetcher::can_open(Instant now) const {
  return now >= next_open_ && context_.lease.is_valid(now) && context_.lease.id() != lost_lease_;
}

std::vector<Token> Fetcher::open() {
  if (!session_) session_.emplace(context_.redis, context_.lease.id(), context_.queue, context_.pools);
  check_soon();
  return session_->open();
}

void Fetcher::interrupt(const std::string& error, Instant now) {
  if (session_) session_->close();
  next_open_ = now + outage_.failed(error);
}

void Fetcher::forget_lease() {
  lost_lease_ = session_->lease();
  session_.reset();
}

void Fetcher::prepare_wait(Poller& poller, bool wants_jobs) const {
  const Instant now = Clock::now();
  if (!context_.lease.is_valid(now)) poller.wake_by(now + lease_poll_interval);
  if (!is_open())
    return poller.wake_by(can_open(now) ? now : std::max(next_open_, now + lease_poll_interval));
  if (session_->is_subscribed()) poller.add(session_->subscription_fd());
  poller.wake_by(next_check_);
  if (wants_jobs && !exhausted_) poller.wake_by(next_start_);
}

void Fetcher::update(const Poller& poller) {
  if (!is_open() || !session_->is_subscribed() || !poller.ready(session_->subscription_fd())) return;
  session_->read_notifications();
  check_soon();
}

Claim Fetcher::exchange(const AckList& acks, const ClaimRequest& request) {
  // Before the claim, so that no notification falls between the two.
  if (!session_->is_subscribed() && Clock::now() >= next_subscribe_) {
    next_subscribe_ = Clock::now() + subscribe_interval;
    session_->subscribe();
  }
  Claim claim = session_->exchange(acks, request);
  outage_.succeeded();
  exchanged_at_ = Clock::now();
  exchanged_at_ms_ = claim.now_ms;
  paused_ = claim.paused;
  waiting_ = claim.waiting;
  exhausted_ = claim.exhausted;
  const Millis longest = session_->is_subscribed() ? safety_interval : poll_interval;
  next_check_ = exchanged_at_ + std::min(claim.next_due.value_or(longest), longest);
  next_start_ = exchanged_at_ + claim.next_start;
  return claim;
}

int64_t Fetcher::time_ms(Instant now) const {
  return exchanged_at_ms_ + std::chrono::floor<Millis>(std::max(now, exchanged_at_) - exchanged_at_).count();
}

}  // namespace jobdock::runner
