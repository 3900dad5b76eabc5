#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "admin/json_text.hpp"
#include "config/bindings.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

struct HistoryQuery {
  std::string span;   // "hour", "day" or "week"; empty: an hour
  std::string queue;  // empty: all
  std::optional<int64_t> since_ms;
};

// An array for each figure, with one value for each step that a host sampled. Throws BadInput.
void write_history_json(Redis& redis, const Routes& routes, const HistoryQuery& query, const TextSink& write);

}  // namespace jobdock::runner
