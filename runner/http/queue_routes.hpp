// The routes that list and change queues.
#pragma once

#include <vector>

#include "http/routes.hpp"

namespace jobdock::runner {

std::vector<Route> queue_routes();

}  // namespace jobdock::runner
