// The acks that a pool has decided, and Redis has not confirmed yet. An outcome is logged only once it
// has, so the log never tells of one that did not count.
#pragma once

#include <cstddef>
#include <vector>

#include "pool/held_job.hpp"
#include "pool/plan.hpp"

namespace jobdock::runner {

class PendingAcks {
 public:
  explicit PendingAcks(const PoolContext& context) : context_(context) {}

  // These take the first job of `from`.
  void add(HeldJobs& from, Ack ack);
  void park(HeldJobs& from);
  // To the front of their queue, as they were.
  void give_back(HeldJobs jobs);
  void give_back(Token token) { entries_.push_back({{.kind = Ack::Kind::back, .token = token}}); }
  void mark_running(Token token) { entries_.push_back({{.kind = Ack::Kind::running, .token = token}}); }

  bool empty() const { return entries_.empty(); }
  void list_tokens(std::vector<Token>& tokens) const;

  struct Page {
    AckList acks;
    size_t count = 0;
    bool is_last = false;
  };
  // The first acks, as many as one call takes.
  Page next_page();
  void confirm(const Page& page);
  // For when the lease is lost.
  void refuse_all();

 private:
  struct Entry {
    Ack ack;
    HeldJobs job;  // one, or none
  };

  const PoolContext& context_;
  std::vector<Entry> entries_;
};

}  // namespace jobdock::runner
