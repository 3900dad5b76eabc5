// The routes of a producer: they take events and jobs, and tell what became of them.
#pragma once

#include <vector>

#include "http/routes.hpp"

namespace jobdock::runner {

std::vector<Route> message_routes();

}  // namespace jobdock::runner
