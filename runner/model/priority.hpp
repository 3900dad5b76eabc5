#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace jobdock::runner {

enum class Priority : uint8_t { high, normal, low };

inline constexpr std::array<std::string_view, 3> priority_names{"high", "normal", "low"};

inline std::string_view name_of(Priority priority) {
  return priority_names.at(static_cast<size_t>(priority));
}

// Throws BadInput.
Priority parse_priority(std::string_view name);

}  // namespace jobdock::runner
