#include "model/priority.hpp"

#include <algorithm>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {

Priority parse_priority(std::string_view name) {
  const auto* found = std::ranges::find(priority_names, name);
  if (found == priority_names.end())
    throw BadInput(unknown_name("priority", name, {priority_names.begin(), priority_names.end()}));
  return static_cast<Priority>(found - priority_names.begin());
}

}  // namespace jobdock::runner
