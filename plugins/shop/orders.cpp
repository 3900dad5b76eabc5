#include "shop/orders.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>

namespace shop {

std::optional<Order> find_order(Database& database, int64_t order_id) {
  database.require_schema();
  const auto rows = database.query(
      "SELECT user_id, total_cents, phone, CAST(paid_at AS CHAR), notify_status"
      " FROM shop_orders LEFT JOIN shop_users ON shop_users.id = user_id WHERE shop_orders.id = ?",
      {order_id});
  if (rows.empty()) return std::nullopt;
  const Row& row = rows.front();
  return Order{.id = order_id,
               .user_id = row.integer(0),
               .total_cents = row.integer(1),
               .phone = row.text(2),
               .paid_at = row.text(3),
               .notified = row.text(4) == "sent"};
}

nlohmann::json describe_order(Database& database, const Order& order) {
  const auto rows = database.query(
      "SELECT product_id, name, quantity, price_cents FROM shop_order_items WHERE order_id = ? ORDER BY line",
      {order.id});
  nlohmann::json items = nlohmann::json::array();
  for (const Row& row : rows) {
    items.push_back({{"product_id", row.integer(0)},
                     {"name", row.text(1)},
                     {"quantity", row.integer(2)},
                     {"price_cents", row.integer(3)}});
  }
  return {{"order_id", order.id},
          {"user_id", order.user_id},
          {"paid_at", order.paid_at},
          {"total_cents", order.total_cents},
          {"items", items}};
}

void mark_notified(Database& database, int64_t order_id) {
  database.execute("UPDATE shop_orders SET notify_status = 'sent' WHERE id = ?", {order_id});
}

bool close_unless_paid(Database& database, int64_t order_id) {
  database.execute(
      "INSERT INTO shop_closed_orders (order_id) SELECT id FROM shop_orders WHERE id = ? AND paid_at IS "
      "NULL" +
          database.on_conflict("order_id", "order_id = order_id"),
      {order_id});
  return !database.query("SELECT 1 FROM shop_closed_orders WHERE order_id = ?", {order_id}).empty();
}

bool DailyStats::add(const Order& order, const std::string& trace_id) {
  const std::string day = order.paid_at.substr(0, std::string_view("YYYY-MM-DD").size());
  const std::string upsert =
      "INSERT INTO shop_daily_stats (day, orders, revenue_cents, trace_id) VALUES (?, 1, ?, ?)" +
      database_->on_conflict("day", "orders = orders + 1, revenue_cents = revenue_cents + ?, trace_id = ?");
  // The key is the order's, not the job's, so even an order that is announced twice counts once.
  return database_->use([&](jobdock::sql::Session& session) {
    return counted_.run(session, std::to_string(order.id), [&] {
      database_->execute(upsert, {day, order.total_cents, trace_id, order.total_cents, trace_id});
    });
  });
}

std::string format_cents(int64_t cents) {
  const int64_t fraction = std::abs(cents % 100);
  return (cents < 0 ? "-" : "") + std::to_string(std::abs(cents / 100)) + (fraction < 10 ? ".0" : ".") +
         std::to_string(fraction);
}

}  // namespace shop
