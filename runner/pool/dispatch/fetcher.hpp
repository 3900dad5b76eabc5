// A pool's line to its queue in Redis: knows when it is worth asking, and waits out outages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pool/plan.hpp"
#include "store/queue_session.hpp"
#include "system/loop.hpp"
#include "system/poller.hpp"

namespace jobdock::runner {

class Fetcher {
 public:
  explicit Fetcher(const PoolContext& context);

  // Whether jobs are held under a lease that the host no longer has.
  bool is_outdated() const { return session_ && session_->lease() != context_.lease.id(); }
  bool is_open() const { return session_ && session_->is_open(); }
  bool can_open(Instant now) const;
  // Returns the tokens that Redis holds. This and the calls below throw as those of QueueSession do.
  std::vector<Token> open();
  void interrupt(const std::string& error, Instant now);
  void forget_lease();
  // That of the outage which it is waiting out.
  const std::string& error() const { return outage_.error(); }

  void prepare_wait(Poller& poller, bool wants_jobs) const;
  void update(const Poller& poller);
  // A reason to ask even with nothing to acknowledge or claim: a delayed job is due, or a control has
  // changed.
  bool must_check(Instant now) const { return now >= next_check_; }
  void check_soon() { next_check_ = Instant(); }
  bool has_jobs(Instant now) const { return is_open() && !exhausted_ && now >= next_start_; }

  Claim exchange(const AckList& acks, const ClaimRequest& request);
  QueueSession& session() { return *session_; }
  int64_t waiting() const { return waiting_; }
  bool is_paused() const { return paused_; }
  // By Redis's clock, as of the last exchange.
  int64_t time_ms(Instant now) const;

 private:
  const PoolContext& context_;
  OutageTracker outage_;
  std::optional<QueueSession> session_;
  std::string lost_lease_;
  Instant next_open_;
  Instant next_subscribe_;

  bool paused_ = false;
  bool exhausted_ = false;
  int64_t waiting_ = 0;
  Instant next_check_;
  Instant next_start_;
  Instant exchanged_at_;
  int64_t exchanged_at_ms_ = 0;
};

}  // namespace jobdock::runner
