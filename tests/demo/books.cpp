#include "demo/books.hpp"

#include <set>

#include "demo/report.hpp"
#include "shop/orders.hpp"

namespace demo {
namespace {

using nlohmann::json;
using Sales = std::multiset<std::pair<int64_t, int64_t>>;  // each an order's id and its total in cents
using Phones = std::multiset<std::string>;

Sales select_sales(shop::Database& database, const std::string& sql) {
  Sales sales;
  for (const shop::Row& row : database.query(sql)) sales.emplace(row.integer(0), row.integer(1));
  return sales;
}

Sales sales_at(const StandIn& erp) {
  Sales sales;
  for (const Request& request : erp.accepted()) {
    const json sale = json::parse(request.body);
    sales.emplace(sale.at("order_id").get<int64_t>(), sale.at("total_cents").get<int64_t>());
  }
  return sales;
}

Phones phones_at(const StandIn& gateway) {
  Phones phones;
  for (const Request& request : gateway.accepted())
    phones.insert(json::parse(request.body).at("to").get<std::string>());
  return phones;
}

}  // namespace

void check_books(Stage& stage) {
  Sales placed;
  Sales paid;
  Phones phones;
  int64_t revenue_cents = 0;
  for (const auto& [order_id, entry] : stage.ledger().orders) {
    placed.emplace(order_id, entry.total_cents);
    if (!entry.paid) continue;
    paid.emplace(order_id, entry.total_cents);
    phones.insert(entry.phone);
    revenue_cents += entry.total_cents;
  }

  shop::Database& database = stage.database();
  const shop::Row totals =
      database.query("SELECT COALESCE(SUM(orders), 0), COALESCE(SUM(revenue_cents), 0) FROM shop_daily_stats")
          .at(0);
  const json failed = json::parse(stage.installation().jobdock({"failed", "list", "--json"}));

  Audit audit;
  audit.entries(
      "orders created, with their items",
      select_sales(database,
                   "SELECT order_id, SUM(price_cents * quantity) FROM shop_order_items GROUP BY order_id"),
      placed);
  audit.entries("messages at the SMS gateway", phones_at(stage.sms()), phones);
  audit.entries(
      "orders marked as notified",
      select_sales(database, "SELECT id, total_cents FROM shop_orders WHERE notify_status = 'sent'"), paid);
  audit.entries("orders at the ERP", sales_at(stage.erp()), paid);
  audit.figure("orders in the statistics", totals.integer(0), std::ssize(paid));
  audit.figure("revenue in the statistics", shop::format_cents(totals.integer(1)),
               shop::format_cents(revenue_cents));
  audit.figure("failed jobs left", std::ssize(failed), 0);
  audit.conclude();
}

}  // namespace demo
