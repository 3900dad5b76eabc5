// The programs that handlers start. They belong to this process: they end with it, and neither their end nor
// their signals count as its own. The host kills those that a sudden death leaves behind.
#pragma once

#include "channel/shared_state.hpp"

namespace jobdock::runner {

// Call it once, on the main thread, before any plugin code runs.
void own_programs(SharedProcess& shared);

// For a process that is about to end. exit() calls it, and it is safe in a signal handler.
void end_programs();

// Whether this is a copy of the process that a handler has made with fork().
bool is_fork();

// How often somebody outside has told this process to stop. It does not: it is the host that drains.
int stop_signals();

}  // namespace jobdock::runner
