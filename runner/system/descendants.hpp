// The processes that a child of ours has started, however far down.
#pragma once

#include <sys/types.h>

namespace jobdock::runner {

// Makes this process the parent of any descendant whose own parent ends, so that none gets out of sight.
void adopt_orphans();
// Collects those that have ended. Call it on the main thread, to which the kernel gives them; the children
// of other threads are left to those.
void reap_orphans();

// Halts all threads but the main one and the caller's for good, so that none acts on the sudden end of a
// program that it waits for. Safe in a signal handler.
void halt_other_threads();

// Both wait briefly for their victims to end, leave `leader` itself alone, and are safe in a signal handler.
// `leader` leads a session, and has not been reaped.

// Kills all that descend from a living process that adopts orphans.
void kill_descendants(pid_t leader);
// Kills all that can still be traced to a process that has ended.
void kill_session(pid_t leader);

}  // namespace jobdock::runner
