#include "admin/search.hpp"

#include <map>
#include <set>

#include "admin/event_status.hpp"
#include "admin/failed_rows.hpp"
#include "model/message.hpp"
#include "store/status.hpp"

namespace jobdock::runner {
namespace {

// For each of the two kinds of id.
constexpr int64_t max_found_rows = 25;

using EventKey = std::pair<std::string, std::string>;  // name and id

// The result is text here, so that it keeps its bytes in a browser.
std::string listener_json(const ListenerStatus& status) {
  JsonObject object;
  object.text("name", status.listener)
      .text("state", state_name(status))
      .number("attempts", status.attempts)
      .number("position", status.position)
      .flag("duplicate", status.state == ListenerStatus::State::duplicate)
      .text("detail", status.detail);
  return add_place(object, status).take();
}

}  // namespace

std::string search(Redis& redis, const Routes& routes, FailedJobs& failed_jobs, const std::string& id,
                   Excerpt excerpt) {
  check_name(id, R"(the "id" to search for)");
  check_excerpt(excerpt);
  std::set<EventKey> events;
  for (const std::string& name : find_events(redis, id, names_of(routes.events))) events.emplace(name, id);

  std::map<int64_t, std::string, std::greater<>> rows;
  const auto collect = [&](std::span<const FailedJob> found) {
    for (const FailedJob& row : found) {
      rows[row.id] = to_json(row, excerpt);
      if (!row.failure.event.empty()) events.emplace(row.failure.event, row.failure.event_id);
    }
  };
  std::string outage;
  try {
    failed_jobs.newest_first({.event_id = id, .limit = max_found_rows}, collect);
    failed_jobs.newest_first({.trace_id = id, .limit = max_found_rows}, collect);
  } catch (const Outage& error) {
    outage = error.what();
  }

  const auto event_json = [&](const EventKey& event) {
    return JsonObject()
        .text("event", event.first)
        .text("id", event.second)
        .json("listeners", json_array(read_status(redis, event.first, event.second), listener_json))
        .take();
  };
  return JsonObject()
      .json("events", json_array(events, event_json))
      .json("failed", json_array(rows, [](const auto& row) { return row.second; }))
      .text("database_error", outage)
      .take();
}

}  // namespace jobdock::runner
