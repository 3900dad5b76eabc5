// PHP values as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "intake/php/value.hpp"

namespace jobdock::runner {

// Knows the models of think-orm and Eloquent by their properties, since a serialized object names no parent
// class. The columns of a model's primary key, with their values; nothing if the object is no model. Throws
// BadInput for a model that lacks one, since a handler could not find its row.
std::optional<std::vector<PhpValue::Member>> primary_key_of(const PhpValue& object, const PhpValues& values);

// The first of the values as JSON. An array with the keys 0, 1, 2... is a list, and any other an object. An
// object is its properties, an enum the name of its case, and a model {"class", "id"}.
// Throws BadInput for what JSON cannot hold, and for what passes the limits of data.
std::string php_to_json(const PhpValues& values);

}  // namespace jobdock::runner
