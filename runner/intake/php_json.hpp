#pragma once

#include <string>

#include "intake/php_value.hpp"

namespace jobdock::runner {

// The first of the values as JSON. An array with the keys 0, 1, 2... is a list, and any other an object. An
// object is its properties, an enum the name of its case, and a model {"class", "id"}.
// Throws BadInput for what JSON cannot hold, and for what passes the limits of data.
std::string php_to_json(const PhpValues& values);

}  // namespace jobdock::runner
