#pragma once

#include <optional>
#include <stop_token>

#include "intake/sources/source.hpp"
#include "sql/markers.hpp"
#include "sql/outbox.hpp"

namespace jobdock::runner {

// Queues the oldest rows of the outbox and deletes them; a row that cannot be routed becomes a failed row.
// Safe to cut short, and to run on several hosts at once. Returns false if there were none.
bool relay_outbox(Outbox& outbox, Producer& producer, const std::stop_token& stop);

class OutboxSource : public Source {
 public:
  // If the database answers, its table exists by the time this returns. Throws UnsupportedDatabase.
  OutboxSource(Redis& redis, ServerAddress database);

  std::string duty() const override { return "relaying the outbox"; }
  void step(Producer& producer, const std::stop_token& stop) override;

 private:
  Outbox outbox_;
  Markers markers_;
};

}  // namespace jobdock::runner
