// The routes that read the failed jobs in SQL: lists, retries and the search for an id.
#pragma once

#include <vector>

#include "http/routes.hpp"

namespace jobdock::runner {

std::vector<Route> failed_routes();

}  // namespace jobdock::runner
