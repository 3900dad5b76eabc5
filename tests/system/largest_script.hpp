#pragma once

#include <algorithm>
#include <string_view>

namespace jobdock::test {

// How long other clients wait depends on the machine. How much one script writes does not.
inline size_t largest_script_in(std::string_view journal) {
  size_t largest = 0;
  for (size_t end = 0; end != std::string_view::npos;) {
    const size_t begin = end;
    end = journal.find("\r\nMULTI\r\n", begin + 1);
    largest = std::max(largest, std::min(end, journal.size()) - begin);
  }
  return largest;
}

}  // namespace jobdock::test
