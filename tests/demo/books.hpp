#pragma once

#include "demo/stage.hpp"

namespace demo {

// Compares the database, the stand-ins and the failed store with the ledger, and prints each figure.
// Throws if any is off.
void check_books(Stage& stage);

}  // namespace demo
