#pragma once

#include <optional>
#include <string>

#include "admin/json_text.hpp"
#include "intake/producer.hpp"
#include "sql/failed_jobs.hpp"

namespace jobdock::runner {

struct SearchQuery {
  std::string id;
  std::optional<int64_t> before;  // only failed rows with lower ids
  Excerpt excerpt;
  bool partial = false;  // the failed rows will do while Redis is down
};

// All that is known of an event id or trace id, as JSON: a page of the failed rows that have it, or that are
// in a trace in which such an event's jobs emitted others, and the status of the events that have the id or
// those rows. Redis has no index of trace ids, which every job would pay for, so a trace id finds only events
// with a failed row. If SQL is down, it says so and gives what Redis knows.
void write_search(Producer& producer, FailedJobs& failed_jobs, const SearchQuery& query,
                  const TextSink& write);

}  // namespace jobdock::runner
