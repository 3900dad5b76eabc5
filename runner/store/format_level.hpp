// The Redis format grows by levels. A namespace stays at level 1, which the first release reads, until
// something needs more; see docs/reference/formats.md.
#pragma once

#include "redis/redis.hpp"

namespace jobdock::runner {

// That this release reads. prelude.lua has the same number.
inline constexpr int format_level = 2;

// Call it before writing anything of that level, such as a record with tagged fields. Throws BadInput,
// naming them, while hosts live that could not read it.
void raise_format_level(Redis& redis);

}  // namespace jobdock::runner
