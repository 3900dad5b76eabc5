// Decides which of the jobs that a pool holds may run, and closes the others.
#pragma once

#include "pool/dispatch/pending_acks.hpp"
#include "pool/workers/supervisor.hpp"
#include "store/queue_session.hpp"

namespace jobdock::runner {

class ClaimFilter {
 public:
  ClaimFilter(const PoolContext& context, Supervisor& supervisor, PendingAcks& acks)
      : context_(context), supervisor_(supervisor), acks_(acks) {}

  // Returns the claimed jobs that may run, each with its idempotency key taken. Throws as `session` does.
  HeldJobs filter(Claim claim, QueueSession& session, Instant now);
  // Returns those that the current plan can run, and parks the rest.
  HeldJobs choose_handlers(HeldJobs jobs, Instant now);

 private:
  // These look at the first of `jobs`, and move it to the pending acks if they return false.
  bool read(HeldJobs& jobs);
  bool choose_handler(HeldJobs& jobs, Instant now);
  bool allow_shadow(HeldJobs& jobs);
  bool check_runnable(HeldJobs& jobs);

  HeldJobs acquire_keys(HeldJobs jobs, QueueSession& session, int64_t now_ms);

  const PoolContext& context_;
  Supervisor& supervisor_;
  PendingAcks& acks_;
  Names reported_;  // the jobs whose parking was logged
};

}  // namespace jobdock::runner
