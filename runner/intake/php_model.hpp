// Knows the models of think-orm and Eloquent by their properties, since a serialized object names no parent
// class.
#pragma once

#include <optional>
#include <vector>

#include "intake/php_value.hpp"

namespace jobdock::runner {

// The columns of a model's primary key, with their values; nothing if the object is no model. Throws BadInput
// for a model that lacks one, since a handler could not find its row.
std::optional<std::vector<PhpValue::Member>> primary_key_of(const PhpValue& object, const PhpValues& values);

}  // namespace jobdock::runner
