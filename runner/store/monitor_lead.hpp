// One host at a time leads the monitoring: it samples the queues and judges the alert rules for all.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "redis/redis.hpp"

namespace jobdock::runner {

struct LeadLost : std::runtime_error {
  LeadLost() : std::runtime_error("another host has taken the lead") {}
};

struct LeadTurn {
  int64_t now_ms = 0;
  Millis elapsed{0};       // since the last turn, whoever took it
  bool continued = false;  // that turn was this leader's too

  // Nobody knows what happened in a longer silence.
  bool follows_a_gap() const { return elapsed > std::chrono::seconds(10); }
};

// Takes or keeps the lead for `length`. Returns nothing if another host has it.
std::optional<LeadTurn> take_lead(Redis& redis, const std::string& leader, Millis length);
// Lets the next host take it at once.
void leave_lead(Redis& redis, const std::string& leader);

// What one leader hands to the next, as JSON; empty if there is none. Saving throws LeadLost.
std::string load_incidents(Redis& redis);
void save_incidents(Redis& redis, const std::string& leader, const std::string& incidents);

// The slopes of the queues' depths, in the same way.
std::string load_slopes(Redis& redis);
void save_slopes(Redis& redis, const std::string& leader, const std::string& slopes);

}  // namespace jobdock::runner
