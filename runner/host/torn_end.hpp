#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace jobdock::runner {

struct TornEnd {
  std::filesystem::path file;
  uintmax_t bytes = 0;
  std::filesystem::path copy;  // of the whole file, as it was
};

// The list of the append-only files of a Redis that runs in `folder`.
std::filesystem::path manifest_in(const std::filesystem::path& folder);

// A power cut can leave zeros, or stale bytes, in the place of the last write, which Redis had not confirmed.
// Redis then refuses the whole file. This cuts them off, and leaves all other damage alone. Redis must not be
// running. Throws std::system_error.
std::optional<TornEnd> cut_torn_end(const std::filesystem::path& folder);

}  // namespace jobdock::runner
