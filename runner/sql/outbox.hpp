// The table jobdock_outbox, into which producers insert events inside their own transactions.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "sql/database.hpp"

namespace jobdock::runner {

// As the producer wrote it: nothing has checked it yet.
struct OutboxRow {
  int64_t id = 0;
  std::string marker;  // names this row alone, in any database and however often its id is used
  std::string event;
  std::string event_id;
  std::string trace_id;
  std::string data;  // cut at max_kept_bytes
  size_t data_bytes = 0;
};

// It connects, and creates or migrates its table, on first use. Every call throws Outage.
class Outbox {
 public:
  using HandOver = std::function<void(std::span<const OutboxRow> rows)>;

  explicit Outbox(ServerAddress address);

  const Database& database() const { return database_; }

  // Connects now, rather than on first use.
  void prepare() { database_.prepare({}); }

  // Passes the oldest committed rows to `hand_over`, a few MiB at a time, then deletes them, and returns
  // their markers. It keeps no cursor, which would skip a row that commits after a later one.
  std::vector<std::string> take(const HandOver& hand_over, const std::stop_token& stop);

  std::vector<std::string> markers_without_rows(const std::vector<std::string>& markers,
                                                const std::stop_token& stop);

 private:
  Database database_;
};

}  // namespace jobdock::runner
