// One host at a time keeps the watch: it samples the queues and judges the alert rules for all.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "store/redis.hpp"

namespace jobdock::runner {

struct WatchLost : std::runtime_error {
  WatchLost() : std::runtime_error("another host has taken the watch") {}
};

struct WatchTurn {
  int64_t now_ms = 0;
  Millis elapsed{0};       // since the last turn, whoever took it
  bool continued = false;  // that turn was this keeper's too

  // Nobody knows what happened in a longer silence.
  bool follows_a_gap() const { return elapsed > std::chrono::seconds(10); }
};

// Takes or keeps the watch for `length`. Returns nothing if another host has it.
std::optional<WatchTurn> take_watch(Redis& redis, const std::string& keeper, Millis length);
// Lets the next host take it at once.
void leave_watch(Redis& redis, const std::string& keeper);

// What one keeper hands to the next, as JSON; empty if there is none. Saving throws WatchLost.
std::string load_incidents(Redis& redis);
void save_incidents(Redis& redis, const std::string& keeper, const std::string& incidents);

// The slopes of the queues' depths, in the same way.
std::string load_slopes(Redis& redis);
void save_slopes(Redis& redis, const std::string& keeper, const std::string& slopes);

// Unix time by Redis's clock.
int64_t redis_time_ms(Redis& redis);

}  // namespace jobdock::runner
