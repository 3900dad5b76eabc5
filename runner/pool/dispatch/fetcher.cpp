#include "pool/dispatch/fetcher.hpp"

#include <algorithm>
#include <utility>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// A connection can die without a sign, and the subscription with it.
constexpr Millis safety_interval = std::chrono::seconds(5);
// Without a subscription.
constexpr Millis poll_interval{100};
// After an interruption that is no outage.
constexpr Millis reopen_pause{20};

}  // namespace

Fetcher::Fetcher(const QueueContext& context) : outage_(context.log, "queue " + quote(context.queue)) {}

void Fetcher::forget_lease() {
  if (!session_lease_.empty()) lost_lease_ = std::exchange(session_lease_, "");
  is_open_ = is_claiming_ = false;
}

Instant Fetcher::opens_at(Instant now) const {
  const bool has_lease = now < lease_.deadline && lease_.id != lost_lease_;
  return has_lease && !is_open_ && !is_asking() ? next_open_ : never;
}

QueueRequest Fetcher::open(Instant now) {
  // From the clock, because a queue that is removed and added again gets a new session under the same lease.
  epoch_ =
      std::max(epoch_ + 1, std::chrono::floor<std::chrono::microseconds>(now.time_since_epoch()).count());
  session_lease_ = lease_.id;
  asked_at_ = now;
  return {.lease = session_lease_, .epoch = epoch_, .opens = true};
}

QueueRequest Fetcher::exchange(ClaimRequest claim, Instant now) {
  // The tokens are spent even if the reply is lost.
  claim.first_token = first_token_ = std::exchange(next_token_, next_token_ + claim.count);
  is_claiming_ = claim.count > 0;
  asked_at_ = now;
  next_check_ = never;  // a notification that comes before the reply still counts
  return {.lease = session_lease_, .epoch = epoch_, .claim = claim};
}

void Fetcher::on_opened(std::span<const Token> held) {
  for (const Token token : held) next_token_ = std::max(next_token_, token + 1);
  asked_at_ = never;
  is_open_ = !session_lease_.empty();
  is_claiming_ = false;
  check_soon();
}

HeldJobs Fetcher::on_exchanged(Claim& claim, bool is_subscribed, Instant now) {
  outage_.succeeded();
  const Nanos time = now - std::exchange(asked_at_, never);
  round_trip_ = round_trip_ ? std::min(time, *round_trip_ + (time - *round_trip_) / 64) : time;
  is_claiming_ = false;
  exchanged_at_ = now;
  exchanged_at_ms_ = claim.now_ms;
  paused_ = claim.paused;
  one_by_one_ = claim.one_by_one;
  waiting_ = claim.waiting;
  exhausted_ = claim.exhausted;
  const Millis longest = is_subscribed ? safety_interval : poll_interval;
  next_check_ = std::min(next_check_, now + std::min(claim.next_due.value_or(longest), longest));
  next_start_ = now + claim.next_start;

  HeldJobs claimed;
  for (Token token = first_token_; std::string & bytes : claim.records)
    claimed.emplace_back(token++, std::move(bytes)).is_trial = claim.is_trial;
  return claimed;
}

void Fetcher::on_interrupted(const std::string& error, Instant now) {
  if (!is_open_ && !is_asking()) return;
  is_open_ = false;
  asked_at_ = never;
  next_open_ = now + (error.empty() ? reopen_pause : outage_.failed(error));
}

Instant Fetcher::next_request(bool wants_jobs, Instant now) const {
  if (!is_open_ || is_asking()) return opens_at(now);
  return wants_jobs && !exhausted_ ? std::min(next_check_, next_start_) : next_check_;
}

int64_t Fetcher::time_ms(Instant now) const {
  return exchanged_at_ms_ + std::chrono::floor<Millis>(std::max(now, exchanged_at_) - exchanged_at_).count();
}

}  // namespace jobdock::runner
