// The Redis format grows by levels. A namespace stays at level 1, which the first release reads, until
// something needs more; see docs/reference/formats.md.
#pragma once

#include "redis/redis.hpp"

namespace jobdock::runner {

// That this release reads. prelude.lua has the same number.
inline constexpr int format_level = 2;

// Hosts live that could not read what was to be written.
struct OlderHosts : BadInput {
  // Takes a script's list of their names.
  explicit OlderHosts(const Reply& names);
};

// Call it before writing anything of that level, such as a record with tagged fields. Throws OlderHosts.
void raise_format_level(Redis& redis);

}  // namespace jobdock::runner
