#pragma once

#include <string>

#include "admin/json_text.hpp"
#include "store/status.hpp"

namespace jobdock::runner {

std::string_view state_name(const ListenerStatus& status);

// Adds where the job is, and what holds it there: "queue", "paused" and "due_at".
JsonObject& add_place(JsonObject& object, const ListenerStatus& status);

// What became of an event and of each of its listeners' jobs, as JSON, from Redis alone. Throws NotFound,
// saying why that may be.
std::string event_status(Redis& redis, const std::string& event, const std::string& id);

}  // namespace jobdock::runner
