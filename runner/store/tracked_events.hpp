#pragma once

#include <set>
#include <string>
#include <utility>

#include "store/redis.hpp"

namespace jobdock::runner {

// An event's name and id.
using EventKey = std::pair<std::string, std::string>;

// Those of the events that have no status. One round trip, or none if there are no events.
std::set<EventKey> without_tracked(Redis& redis, std::set<EventKey> events);

}  // namespace jobdock::runner
