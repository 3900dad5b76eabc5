// A marker in Redis keeps a SQL row from being queued twice, so it may start to expire only once the row is
// deleted. No step can do both. Markers are therefore listed before they are set, and whoever later finds a
// listed one without its row lets it expire.
#pragma once

#include <functional>
#include <string>

#include "redis/redis.hpp"
#include "sql/database.hpp"

namespace jobdock::runner {

// Those of one table.
class Markers {
 public:
  Markers(Redis& redis, const Database& database);

  // Call these before the rows are queued, and after they are deleted.
  void list(Words markers) const;
  void expire(Words markers) const;

  // Of some markers, those whose rows are gone.
  using WithoutRows = std::function<Words(const Words& markers)>;
  // Finishes what a crash or an outage cut short. It does nothing if it has run in the last few seconds.
  void sweep(const WithoutRows& without_rows);

 private:
  Redis& redis_;
  std::string list_name_;
  Instant next_sweep_;
};

}  // namespace jobdock::runner
