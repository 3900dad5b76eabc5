// Finds what an import maps a PHP job to.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/bindings.hpp"

namespace jobdock::runner {

// The names under which a string job, "Class" or "Class@method", may be mapped, from the most exact to the
// least.
std::vector<std::string> names_of_string_job(std::string_view job, const Import::Source& source);

// That of the first name which is mapped, or else of the longest pattern that matches any. Null if there is
// none.
const Import::Target* find_target(const Import& import, const std::vector<std::string>& names);

}  // namespace jobdock::runner
