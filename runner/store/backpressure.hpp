// Hosts go on working in a full Redis, since that is how it empties. These keep that work from filling it
// further: see scripts/backpressure.lua.
#pragma once

#include "config/bindings.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

struct Backpressure {
  Names paused;  // by this call
  Names resumed;
  Names congested;        // the inbox should not multiply messages into these queues
  Names newly_congested;  // since Redis became full
};

// For a Redis that is full.
Backpressure apply_backpressure(Redis& redis, const Routes& routes);

// Resumes all that was paused. Throws RedisFull, having done nothing, if Redis still has no room.
Backpressure lift_backpressure(Redis& redis);

}  // namespace jobdock::runner
