// The routes that show how the queues are doing.
#pragma once

#include <vector>

#include "http/routes.hpp"

namespace jobdock::runner {

std::vector<Route> monitor_routes();

}  // namespace jobdock::runner
