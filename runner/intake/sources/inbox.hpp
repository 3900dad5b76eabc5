// The Redis list onto which any program can push a message.
#pragma once

#include <stop_token>

#include "intake/producer.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// Routes the first messages of the inbox, or waits a while for one to come. A message that cannot be routed
// becomes a failed row. Safe to cut short, and to run on several hosts at once.
void route_inbox(Producer& producer, const std::stop_token& stop);

// Queues what dead senders left half queued, and resumes the queues that waited for room in Redis.
void maintain_intake(Producer& producer, const std::stop_token& stop);

// Keeps the inbox empty and tends the intake, for as long as it lives.
class InboxRouter {
 public:
  InboxRouter(Redis& redis, const Log& log);

 private:
  void step(const std::stop_token& stop);

  Producer producer_;
  Instant next_upkeep_;
  Loop loop_;
};

}  // namespace jobdock::runner
