#include "shop/order_writer.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace shop {
namespace {

using Ids = std::set<int64_t>;
using Kind = OrderWriter::Result::Kind;

std::vector<Row> select_by_id(Database& database, const std::string& select, const Ids& ids) {
  if (ids.empty()) return {};
  std::string list;
  for (const int64_t id : ids) list += (list.empty() ? "" : ", ") + std::to_string(id);
  return database.query(select + " WHERE id IN (" + list + ")");
}

Ids existing(Database& database, const std::string& table, const Ids& ids) {
  Ids found;
  for (const Row& row : select_by_id(database, "SELECT id FROM " + table, ids)) found.insert(row.integer(0));
  return found;
}

// A cart as rows of shop_orders and shop_order_items.
struct Bill {
  Database::Values order;
  std::vector<Database::Values> items;
};

// The users and products that some carts name, read in one query each.
class PriceList {
 public:
  PriceList(Database& database, const std::vector<Cart>& carts) {
    Ids user_ids;
    Ids product_ids;
    for (const Cart& cart : carts) {
      user_ids.insert(cart.user_id);
      for (const Cart::Item& item : cart.items) product_ids.insert(item.product_id);
    }
    users_ = existing(database, "shop_users", user_ids);
    for (const Row& row :
         select_by_id(database, "SELECT id, name, price_cents FROM shop_products", product_ids)) {
      products_[row.integer(0)] = {row.text(1), row.integer(2)};
    }
  }

  // Throws jobdock::BadData.
  Bill bill(const Cart& cart) const {
    if (!users_.contains(cart.user_id)) throw missing("user", cart.user_id);
    Bill bill;
    int64_t total_cents = 0;
    for (const auto& [product_id, quantity] : cart.items) {
      if (!products_.contains(product_id)) throw missing("product", product_id);
      const auto& [name, price_cents] = products_.at(product_id);
      int64_t cents = 0;
      if (__builtin_mul_overflow(price_cents, quantity, &cents) ||
          __builtin_add_overflow(total_cents, cents, &total_cents)) {
        throw jobdock::BadData("the order's total is too large to store");
      }
      bill.items.push_back(
          {cart.order_id, std::ssize(bill.items) + 1, product_id, name, price_cents, quantity});
    }
    bill.order = {cart.order_id, cart.user_id, total_cents, cart.trace_id};
    return bill;
  }

 private:
  struct Product {
    std::string name;
    int64_t price_cents = 0;
  };

  static jobdock::BadData missing(const std::string& what, int64_t id) {
    return jobdock::BadData(what + " " + std::to_string(id) + " does not exist");
  }

  Ids users_;
  std::map<int64_t, Product> products_;
};

// Two batches that take their keys in the same order cannot deadlock.
std::vector<size_t> indexes_by_order_id(const std::vector<Cart>& carts) {
  std::vector<size_t> indexes(carts.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  std::ranges::stable_sort(indexes, {}, [&](size_t index) { return carts[index].order_id; });
  return indexes;
}

}  // namespace

std::vector<OrderWriter::Result> OrderWriter::create(const std::vector<Cart>& carts) {
  database_->require_schema();
  std::vector<Result> results =
      database_->use([&](jobdock::sql::Session& session) { return insert(session, carts); });

  // A key that was taken may be that of another copy of the job. Its order would show only now, as the
  // transaction read from an older snapshot.
  Ids taken;
  for (size_t index = 0; index < carts.size(); ++index) {
    if (results[index].kind == Kind::cancelled) taken.insert(carts[index].order_id);
  }
  const Ids orders = existing(*database_, "shop_orders", taken);
  for (size_t index = 0; index < carts.size(); ++index) {
    Kind& kind = results[index].kind;
    if (kind == Kind::cancelled && orders.contains(carts[index].order_id)) kind = Kind::existed;
  }
  return results;
}

std::vector<OrderWriter::Result> OrderWriter::insert(jobdock::sql::Session& session,
                                                     const std::vector<Cart>& carts) {
  Ids order_ids;
  for (const Cart& cart : carts) order_ids.insert(cart.order_id);

  settled_.prepare(session);
  jobdock::sql::Transaction transaction(session);
  const Ids earlier = existing(*database_, "shop_orders", order_ids);
  const PriceList prices(*database_, carts);

  std::vector<Database::Values> orders;
  std::vector<Database::Values> items;
  const auto add = [&](const Cart& cart) {
    if (earlier.contains(cart.order_id)) return Kind::existed;
    const Bill bill = prices.bill(cart);
    if (!settled_.record(session, std::to_string(cart.order_id))) return Kind::cancelled;
    orders.push_back(bill.order);
    items.insert(items.end(), bill.items.begin(), bill.items.end());
    return Kind::created;
  };

  std::vector<Result> results(carts.size());
  for (const size_t index : indexes_by_order_id(carts)) {
    try {
      results[index] = {add(carts[index])};
    } catch (const jobdock::BadData& error) {
      results[index] = {Kind::invalid, error.what()};
    }
  }
  database_->insert("shop_orders (id, user_id, total_cents, trace_id)", orders);
  database_->insert("shop_order_items (order_id, line, product_id, name, price_cents, quantity)", items);
  transaction.commit();
  return results;
}

bool OrderWriter::cancel(int64_t order_id) {
  database_->require_schema();
  // This waits for a transaction that is creating the order, and shuts out all that come later.
  database_->use(
      [&](jobdock::sql::Session& session) { settled_.run(session, std::to_string(order_id), [] {}); });
  return existing(*database_, "shop_orders", {order_id}).empty();
}

}  // namespace shop
