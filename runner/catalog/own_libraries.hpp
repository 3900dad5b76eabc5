// The shared libraries that a plugin brings along, and finds by a run path that starts with $ORIGIN.
#pragma once

#include <filesystem>
#include <set>

namespace jobdock::runner {

// Their paths from the plugin's folder, however deep the chain of needs. No code of theirs runs. `plugin` is
// a canonical path. It finds none on a machine without ldd, and throws Outage if that cannot be started.
std::set<std::filesystem::path> own_libraries(const std::filesystem::path& plugin);

}  // namespace jobdock::runner
