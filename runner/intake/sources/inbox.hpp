// The Redis list onto which any program can push a message.
#pragma once

#include <stop_token>

#include "intake/sources/source.hpp"

namespace jobdock::runner {

// Routes the first messages of the inbox, or waits a while for one to come. A message that cannot be routed
// becomes a failed row. Safe to cut short, and to run on several hosts at once.
void route_inbox(Producer& producer, const std::stop_token& stop);

// Queues what dead senders left half queued, and resumes the queues that waited for room in Redis.
void maintain_intake(Producer& producer, const std::stop_token& stop);

class InboxSource : public Source {
 public:
  std::string duty() const override { return "routing the inbox"; }
  void step(Producer& producer, const std::stop_token& stop) override;

 private:
  Instant next_upkeep_;
};

}  // namespace jobdock::runner
