// Where an order comes to exist, or is given up for good.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "shop/database.hpp"
#include "shop/orders.hpp"

namespace shop {

// An order as the customer placed it: ids and quantities.
struct Cart {
  struct Item {
    int64_t product_id = 0;
    int64_t quantity = 0;
    JOBDOCK_FIELDS(product_id, quantity)
  };

  int64_t order_id = 0;
  int64_t user_id = 0;
  std::vector<Item> items;
  std::string trace_id;
  JOBDOCK_FIELDS(order_id, user_id, items)
};

// Creating and cancelling race for one key of the order in jobdock_effects, and whichever commits it
// first has settled the matter. Both are harmless to repeat, and throw what Database throws.
class OrderWriter {
 public:
  struct Result {
    enum class Kind : uint8_t { created, existed, cancelled, invalid };

    Kind kind = Kind::cancelled;
    std::string problem;  // of an invalid cart
  };

  explicit OrderWriter(Database& database) : database_(&database) {}

  // Inserts the orders and their items, at today's prices, in one transaction. Returns a result for each
  // cart. One whose user or product is unknown is left out, and costs the others nothing.
  std::vector<Result> create(const std::vector<Cart>& carts);

  // Makes sure that the order will not be created from now on. False if it exists already.
  bool cancel(int64_t order_id);

 private:
  std::vector<Result> insert(jobdock::sql::Session& session, const std::vector<Cart>& carts);

  Database* database_;
  jobdock::sql::Once settled_{"shop.settled", keys_kept};
};

}  // namespace shop
