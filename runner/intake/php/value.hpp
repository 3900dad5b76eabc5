// Reads what PHP's serialize() writes. It only builds values: no class is looked up, and nothing runs.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace jobdock::runner {

// Four times the limit for data, since this format is wordier than JSON.
inline constexpr size_t max_serialized_bytes = size_t{4} << 20;

// Its texts are views into what was read.
struct PhpValue {
  enum class Kind : uint8_t { null, boolean, integer, real, string, enum_case, array, object };

  struct Member {
    std::string_view key;  // a property's is mangled: see property_name
    size_t value;          // an index into the PhpValues
  };

  Kind kind = Kind::null;
  std::string_view text;  // a scalar as written, the name of an enum's case, or an object's class
  std::vector<Member> members;

  // Null if there is none.
  const Member* find(std::string_view key) const;
};

// The first is the outermost. A value that PHP wrote as a reference is here once, and may hold itself.
using PhpValues = std::vector<PhpValue>;

// Throws BadInput, also for text that is over max_serialized_bytes, nests deeper than data may, or holds an
// object in a format of its class's own.
PhpValues unserialize(std::string_view text);

// Without the "\0*\0" of a protected property, or the "\0Class\0" of a private one.
std::string_view property_name(std::string_view key);

}  // namespace jobdock::runner
