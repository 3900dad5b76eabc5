#pragma once

#include <string>

#include "config/alerts.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

// The rules, and the incidents that are firing. Of a channel it shows only the name.
std::string alerts_json(Redis& redis, const AlertConfig& alerts);

// Makes one try to send a notice that says it is a test. Throws Undelivered.
void send_test_notice(const std::string& name, const AlertChannel& channel, const std::string& name_space);

}  // namespace jobdock::runner
