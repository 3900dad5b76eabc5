#pragma once

#include <string>

#include "store/published_routes.hpp"

namespace jobdock::runner {

// The events, listeners and queues by which all hosts route, as JSON, and never any settings. The on_failure
// jobs are from this host's `own` files, since each host follows its own.
std::string bindings_json(const Revision& revision, const Bindings& own);

}  // namespace jobdock::runner
