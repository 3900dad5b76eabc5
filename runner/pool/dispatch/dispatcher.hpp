// Moves one queue's jobs along: from Redis to the workers, and their outcomes back to Redis.
//
// It is a state machine. It reads no clock, and waits for nothing: it is told what has happened, and when,
// and answers with orders. So a stall in Redis stops no timeout, and a simulation can run it through any
// fault.
#pragma once

#include <optional>
#include <string>

#include "pool/dispatch/autoscaler.hpp"
#include "pool/dispatch/call_allowance.hpp"
#include "pool/dispatch/claim_filter.hpp"
#include "pool/dispatch/fetcher.hpp"
#include "pool/dispatch/outcomes.hpp"
#include "pool/dispatch/ready_jobs.hpp"

namespace jobdock::runner {

// Each job goes from the Fetcher through the ClaimFilter to ReadyJobs, then to a worker, and on through
// Outcomes and PendingAcks back to the Fetcher.
class Dispatcher {
 public:
  Dispatcher(const QueueContext& context, Workers& workers, uint32_t seed)
      : context_(context), workers_(workers), outcomes_(context, acks_, seed) {}

  // Inputs. Call decide() after any of them.
  void use_plan(const QueueConfig& config, JobKinds kinds);
  void on_lease(LeaseState lease) { fetcher_.on_lease(std::move(lease)); }
  void on_report(WorkerReport report, Instant now);
  void on_reply(QueueReply reply, Instant now);
  void on_notification() { fetcher_.check_soon(); }
  // Starts no more jobs, and lets go of the plan's workers. Jobs that still run at the deadline are killed,
  // and go back uncharged.
  void drain(Instant deadline);

  // Gives the workers their orders, and returns any request for Redis, which must get a reply.
  std::optional<QueueRequest> decide(Instant now);
  // When to call it again if no input comes.
  Instant next_decision(Instant now) const;

  // How many workers the queue should have.
  const Autoscaler& scale() const { return autoscaler_; }
  bool is_draining() const { return drain_deadline_ != never; }
  // Whether it is in touch with Redis, under a lease that holds.
  bool is_serving(Instant now) const { return fetcher_.is_open() && now < fetcher_.lease_deadline(); }
  const Fetcher& fetcher() const { return fetcher_; }
  // Whether Redis may hold jobs for it.
  bool holds_jobs() const { return fetcher_.is_claiming() || has_jobs_to_settle(); }
  // The same without those of a claim whose reply was lost, which go back when the lease ends.
  bool has_jobs_to_settle() const {
    const bool awaits_jobs = fetcher_.is_claiming() && fetcher_.is_open();
    return awaits_jobs || workers_.busy() > 0 || claimed_jobs() > 0 || !acks_.empty();
  }

 private:
  bool may_start_jobs(Instant now) const {
    return is_serving(now) && !is_draining() && !fetcher_.is_paused();
  }
  int idle_workers() const { return std::max(0, autoscaler_.workers() - workers_.busy()); }
  // Those of them that the queue's `concurrency` lets start a job.
  int free_workers() const { return std::max(0, allowance_.limit(autoscaler_.workers()) - workers_.busy()); }
  size_t jobs_for_batches() const;
  size_t jobs_per_call() const;
  int calls_needed() const;
  size_t claimed_jobs() const { return ready_.size() + filter_.size(); }
  size_t jobs_wanted(Instant now) const;

  void refresh_handlers(Instant now);
  void keep_ready(HeldJobs jobs, Instant now);
  void receive(QueueReply& reply, Instant now);
  void cancel(std::vector<Token> tokens, Instant now);
  void reconcile(const std::vector<Token>& held);
  void abandon_lease();

  void assign(Instant now);
  std::optional<QueueRequest> next_request(Instant now);
  void autoscale(Instant now);

  const QueueContext& context_;
  Workers& workers_;
  Fetcher fetcher_{context_};
  Handlers handlers_;
  PendingAcks acks_{context_};
  ClaimFilter filter_{context_, handlers_, acks_};
  ReadyJobs ready_;
  Outcomes outcomes_;
  Autoscaler autoscaler_;
  CallAllowance allowance_;

  std::optional<QueueConfig> config_;
  std::vector<Token> cancelled_;   // sorted, as of the last reply
  int64_t last_due_ms_ = 0;        // of the job that was claimed last
  bool freed_a_worker_ = false;    // since the last request
  bool awaits_lost_jobs_ = false;  // workers or a request still have jobs of a lease that is lost
  Instant drain_deadline_ = never;
};

}  // namespace jobdock::runner
