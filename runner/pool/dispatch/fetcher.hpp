// A dispatcher's session with its queue in Redis: knows when it is worth asking, and waits out outages. It
// has one request under way at most.
#pragma once

#include <span>
#include <string>

#include "pool/dispatch/held_job.hpp"
#include "store/queue_request.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// The lease under which a host holds its jobs, as last confirmed by Redis.
struct LeaseState {
  std::string id;  // empty until the first is granted. It changes when one was lost
  Instant deadline;
};

class Fetcher {
 public:
  explicit Fetcher(const QueueContext& context);

  void on_lease(LeaseState lease) { lease_ = std::move(lease); }
  Instant lease_deadline() const { return lease_.deadline; }
  // Whether jobs are held under a lease that the host no longer has.
  bool is_outdated() const { return !session_lease_.empty() && session_lease_ != lease_.id; }
  void forget_lease();

  // Each request must get one of the three calls below.
  bool can_open(Instant now) const { return now >= opens_at(now); }
  QueueRequest open(Instant now);
  QueueRequest exchange(ClaimRequest claim, Instant now);
  void on_opened(std::span<const Token> held);
  // Returns the claimed jobs.
  HeldJobs on_exchanged(Claim& claim, bool is_subscribed, Instant now);
  void on_interrupted(const std::string& error, Instant now);

  bool is_open() const { return is_open_; }
  // When the request that is under way was made; never if there is none.
  Instant asked_at() const { return asked_at_; }
  bool is_asking() const { return asked_at_ != never; }
  // Whether Redis may hold jobs that no reply has brought.
  bool is_claiming() const { return is_claiming_; }
  Token next_token() const { return next_token_; }
  // That of the outage which it is waiting out.
  const std::string& error() const { return outage_.error(); }

  // A reason to ask even with nothing to acknowledge or claim: a delayed job is due, or a control has
  // changed.
  bool must_check(Instant now) const { return now >= next_check_; }
  void check_soon() { next_check_ = Instant(); }
  bool has_jobs(Instant now) const { return is_open_ && !exhausted_ && now >= next_start_; }
  Instant next_request(bool wants_jobs, Instant now) const;

  // As of the last exchange.
  int64_t waiting() const { return waiting_; }
  bool is_paused() const { return paused_; }
  bool is_one_by_one() const { return one_by_one_; }
  int64_t time_ms(Instant now) const;  // by Redis's clock
  // Of the quickest exchanges lately: Redis's distance, and not its load.
  Nanos round_trip() const { return round_trip_.value_or(Nanos(0)); }

 private:
  Instant opens_at(Instant now) const;

  OutageTracker outage_;
  LeaseState lease_;
  std::string session_lease_;
  std::string lost_lease_;
  int64_t epoch_ = 0;
  bool is_open_ = false;
  Instant next_open_;

  Instant asked_at_ = never;
  bool is_claiming_ = false;
  Token first_token_ = 0;  // of the last claim
  Token next_token_ = 1;
  std::optional<Nanos> round_trip_;

  bool paused_ = false;
  bool one_by_one_ = false;
  bool exhausted_ = false;
  int64_t waiting_ = 0;
  Instant next_check_;
  Instant next_start_;
  Instant exchanged_at_;
  int64_t exchanged_at_ms_ = 0;
};

}  // namespace jobdock::runner
