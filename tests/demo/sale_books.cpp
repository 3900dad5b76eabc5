#include "demo/sale_books.hpp"

#include <map>

#include "demo/load.hpp"
#include "demo/report.hpp"

namespace demo {
namespace {

using nlohmann::json;
using Orders = std::multiset<std::pair<int64_t, int64_t>>;      // each an order's id and its user's
using States = std::multiset<std::pair<int64_t, std::string>>;  // each a user's id and their status

constexpr size_t refused_buyers_asked = 1000;
constexpr int questions_per_second = 10'000;

Orders select_orders(shop::Database& database) {
  Orders orders;
  for (const shop::Row& row :
       database.query("SELECT id, user_id FROM shop_orders JOIN shop_order_items ON order_id = id")) {
    orders.emplace(row.integer(0), row.integer(1));
  }
  return orders;
}

// The failed store's rows, once it has all of the failures that the queues have counted.
json failed_rows(Installation& installation) {
  size_t failures = 0;
  for (const json& queue : json::parse(installation.jobdock({"queue", "list", "--json"}))) {
    failures += queue.at("failed").get<size_t>();
  }
  json rows;
  installation.wait_until("the failed jobs are in SQL", [&] {
    rows = json::parse(
        installation.jobdock({"failed", "list", "--json", "--limit", std::to_string(failures + 1)}));
    return rows.size() >= failures;
  });
  return rows;
}

Orders compensated_orders(const json& rows) {
  Orders orders;
  for (const json& row : rows) {
    if (row.at("job") != "CreateOrder" || row.at("compensated") != true) continue;
    orders.emplace(row.at("data").at("order_id").get<int64_t>(), row.at("data").at("user_id").get<int64_t>());
  }
  return orders;
}

// Of every buyer who got an order, and of some who did not.
States expected_states(const std::vector<Attempt>& attempts, int64_t stock) {
  std::map<int64_t, std::string> states;
  for (const Attempt& attempt : attempts) {
    if (attempt.order_id != 0) states[attempt.user_id] = attempt.dirty ? "failed" : "created";
  }
  const size_t wanted = states.size() + refused_buyers_asked;
  for (const Attempt& attempt : attempts) {
    if (states.size() < wanted) states.try_emplace(attempt.user_id, stock > 0 ? "on sale" : "sold out");
  }
  return {states.begin(), states.end()};
}

States ask_for_states(const SaleApi& api, const States& expected) {
  std::vector<States::value_type> states(expected.begin(), expected.end());
  Load(api.origin(), states.size(), questions_per_second, [&](Client& client, size_t number) {
    auto& [user_id, state] = states[number];
    state =
        client.call({.method = "GET", .path = "/buyers/" + std::to_string(user_id) + "/order"}).at("state");
  }).finish();
  return {states.begin(), states.end()};
}

}  // namespace

void check_sale_books(int64_t units, const std::vector<Attempt>& attempts, const SaleApi& api,
                      shop::Database& database, Installation& installation) {
  Orders clean;
  Orders dirty;
  for (const Attempt& attempt : attempts) {
    if (attempt.order_id != 0) (attempt.dirty ? dirty : clean).emplace(attempt.order_id, attempt.user_id);
  }
  const shop::Row counts = database.query("SELECT COUNT(*), COUNT(DISTINCT user_id) FROM shop_orders").at(0);
  const int64_t created = counts.integer(0);
  const int64_t stock = api.stock();
  const json failed = failed_rows(installation);
  const Orders compensated = compensated_orders(failed);
  const States states = expected_states(attempts, stock);

  Audit audit;
  audit.entries("orders created, with their items", select_orders(database), clean);
  audit.figure("plus " + std::to_string(stock) + " units left in stock", created + stock, units);
  audit.figure("units oversold", std::max<int64_t>(0, created - units), 0);
  audit.figure("second orders of one buyer", created - counts.integer(1), 0);
  audit.entries("dirty orders, failed and compensated", compensated, dirty);
  audit.figure("other failed jobs", std::ssize(failed) - std::ssize(compensated), 0);
  audit.entries("buyers who are told the right status", ask_for_states(api, states), states);
  audit.conclude();
}

}  // namespace demo
