// A host leaves its last file descriptors to the lease and to HTTP, so that one with too many queues can
// still say so.
#pragma once

namespace jobdock::runner {

// Whether `fd` is one of those, and so should not be kept.
bool is_spare_descriptor(int fd);

// Throws a std::system_error that names the limit, and the remedy.
[[noreturn]] void throw_descriptor_limit();

}  // namespace jobdock::runner
