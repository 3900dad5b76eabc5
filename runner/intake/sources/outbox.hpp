#pragma once

#include <optional>
#include <stop_token>

#include "intake/producer.hpp"
#include "sql/markers.hpp"
#include "sql/outbox.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// Queues the oldest rows of the outbox and deletes them; a row that cannot be routed becomes a failed row.
// Safe to cut short, and to run on several hosts at once. Returns false if there were none.
bool relay_outbox(Outbox& outbox, Producer& producer, const std::stop_token& stop);

// Keeps the outbox empty, for as long as it lives.
class OutboxRelay {
 public:
  // If the database answers, its table exists by the time this returns. Throws UnsupportedDatabase.
  OutboxRelay(Redis& redis, ServerAddress database, const Log& log);

 private:
  Outbox outbox_;
  Producer producer_;
  Markers markers_;
  std::optional<Loop> loop_;
};

}  // namespace jobdock::runner
