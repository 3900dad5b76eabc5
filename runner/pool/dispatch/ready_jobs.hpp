// The jobs that a pool has claimed and not yet given to a worker, in the order of their claiming.
#pragma once

#include <vector>

#include "pool/dispatch/held_job.hpp"

namespace jobdock::runner {

class ReadyJobs {
 public:
  struct Conditions {
    int free_workers = 0;
    bool in_order = false;     // no job starts before an earlier one
    bool more_coming = false;  // a claim is about to add jobs, which may fill a batch
    bool one_by_one = false;   // an assignment is one job, or one batch
  };

  // Each job must have its handler from the current plan.
  void add(HeldJobs jobs, Instant now);
  // Gives each free worker an assignment: one batch, or as many jobs as take a few milliseconds.
  void assign(const Conditions& conditions, Instant now);

  size_t size() const { return jobs_.size(); }
  bool is_full() const;
  // Of the batches that the last assign() left to fill: how many jobs they lack, and when one is due as it
  // is.
  size_t missing() const { return missing_; }
  Instant next_batch_due() const { return next_batch_due_; }

  // Jobs that wait here for busy workers could run on another host, so they do not wait long.
  Instant stale_at() const;
  HeldJobs take_stale(Instant now);
  HeldJobs take_all();

 private:
  bool is_batch_ready(HeldJobs::iterator first, const Conditions& conditions, Instant now);
  HeldJobs take_assignment(HeldJobs::iterator& first, const Conditions& conditions);

  HeldJobs jobs_;
  size_t bytes_ = 0;
  size_t missing_ = 0;
  Instant next_batch_due_ = never;
};

}  // namespace jobdock::runner
