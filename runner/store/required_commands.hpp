#pragma once

#include "store/redis.hpp"

namespace jobdock::runner {

// Throws UnsupportedRedis, naming each command that a host needs and that the server lacks or forbids. A
// script that met one would stop halfway. Throws Outage if the server cannot be asked.
void require_commands(Redis& redis);

}  // namespace jobdock::runner
