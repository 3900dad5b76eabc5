// Decides which of the jobs that a pool holds may run, and closes the others.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "pool/dispatch/handlers.hpp"
#include "pool/dispatch/pending_acks.hpp"
#include "store/queue_request.hpp"

namespace jobdock::runner {

class ClaimFilter {
 public:
  ClaimFilter(const QueueContext& context, Handlers& handlers, PendingAcks& acks)
      : context_(context), handlers_(handlers), acks_(acks) {}

  // Returns those that may run. If any needs an idempotency key, all stay here instead, to keep their order.
  HeldJobs filter(HeldJobs claimed);
  // Returns those that the current plan can run, and parks the rest.
  HeldJobs choose_handlers(HeldJobs jobs);

  // The jobs that stay here; the keys to ask for; and, given the answers, those of the jobs that may run.
  size_t size() const { return awaiting_keys_.size(); }
  std::vector<KeyRequest> key_requests() const;
  HeldJobs apply_keys(std::span<const KeyState> states);
  HeldJobs take_all() { return std::exchange(awaiting_keys_, {}); }

 private:
  // These look at the first of `jobs`, and move it to the pending acks if they return false.
  bool read(HeldJobs& jobs);
  bool choose_handler(HeldJobs& jobs);
  bool allow_shadow(HeldJobs& jobs);
  bool check_runnable(HeldJobs& jobs);

  const QueueContext& context_;
  Handlers& handlers_;
  PendingAcks& acks_;
  HeldJobs awaiting_keys_;
  Names reported_;  // the jobs whose parking was logged
};

}  // namespace jobdock::runner
