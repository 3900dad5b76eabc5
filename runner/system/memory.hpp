// How the host uses its address space, and hands memory back to the system.
#pragma once

namespace jobdock::runner {

// Call it before the first thread starts.
void limit_reserved_memory();

// The allocator keeps what is freed, unless it lies at the end of a heap.
void return_free_memory();

}  // namespace jobdock::runner
