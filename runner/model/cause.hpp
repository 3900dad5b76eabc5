// What failures have in common, so that a thousand rows read as one problem.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jobdock::runner {

// The start of an error's first line, with "#" for each word that has a digit: an id, a time, an address.
// Three digits after "HTTP", "status", "code" or "answered" stay, as they tell one fault from another.
std::string error_pattern(std::string_view error);

// The longest stretch of a pattern, or of a part of one, that its errors hold as it stands.
std::string_view longest_fixed_text(std::string_view pattern);

struct ErrorVariant {
  std::string text;  // the pattern, with its codes filled in
  int64_t count = 0;

  bool operator==(const ErrorVariant&) const = default;
};

// Tells errors of one pattern apart by those of their hidden words that look like codes and not like ids: the
// few that repeat, and those after a word such as "error". The commonest few first; none if no code differs.
std::vector<ErrorVariant> error_mix(const std::vector<std::string>& errors);

}  // namespace jobdock::runner
