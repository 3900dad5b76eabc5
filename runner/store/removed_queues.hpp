// A job can reach a queue just after a reload has removed it: from a producer that has the old routes, or
// from a host that reloads a moment later. Hosts serve such a queue for as long as it holds jobs.
#pragma once

#include "config/bindings.hpp"
#include "store/redis.hpp"

namespace jobdock::runner {

// Those that hold jobs, of `known` and of those that any host has named before, each with its last config.
ByName<QueueConfig> removed_queues_with_jobs(Redis& redis, const ByName<QueueConfig>& known);

}  // namespace jobdock::runner
