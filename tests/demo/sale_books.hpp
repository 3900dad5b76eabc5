#pragma once

#include <cstdint>
#include <vector>

#include "demo/installation.hpp"
#include "demo/sale_api.hpp"
#include "shop/database.hpp"

namespace demo {

// One press of the button, by the buyer's own count.
struct Attempt {
  int64_t user_id = 0;
  bool dirty = false;    // the database does not know the user
  int status = 0;        // of the answer
  int64_t order_id = 0;  // if it was accepted
};

// Compares the database, the stock, the failed store and the status endpoint with what the buyers were
// told, and prints each figure. Throws if any is off.
void check_sale_books(int64_t units, const std::vector<Attempt>& attempts, const SaleApi& api,
                      shop::Database& database, Installation& installation);

}  // namespace demo
