#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/bindings.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

struct ScheduleView : Schedule {
  std::string name;
  std::optional<int64_t> last_ms;  // the last tick that was sent
  std::vector<int64_t> next_ms;
};

// By name, each with its next `count` ticks by Redis's clock. Throws BadInput unless that is from 1 to 100.
std::vector<ScheduleView> list_schedules(Redis& redis, const Routes& routes, int64_t count);

std::string to_json(const std::vector<ScheduleView>& schedules);

}  // namespace jobdock::runner
