#include "demo/order_api.hpp"

#include <regex>

#include "shop/order_job.hpp"

namespace demo {

using nlohmann::json;

OrderApi::OrderApi(Addresses addresses)
    : addresses_(std::move(addresses)),
      jobdock_(addresses_.redis),
      database_(addresses_.database),
      server_([this](const Request& request) { return route(request); }) {}

Reply OrderApi::route(const Request& request) {
  static const std::regex order_route(R"(GET /orders/(\d{1,18})|POST /orders/(\d{1,18})/(pay|pay-in-line))");
  const std::string line = request.method + " " + request.path.substr(0, 100);
  if (line == "POST /orders") return place(request);
  std::smatch part;
  if (!std::regex_match(line, part, order_route)) {
    return problem(404, "use POST /orders, GET /orders/ID, or POST /orders/ID/pay or /orders/ID/pay-in-line");
  }

  const int64_t order_id = std::stoll(part[1].str() + part[2].str());
  if (request.method == "POST") commit_payment(order_id);
  const auto order = with_database([&](auto& database) { return shop::find_order(database, order_id); });
  if (!order) return problem(404, "there is no order " + std::to_string(order_id));
  if (part[3] == "pay") return announce_payment(*order, request);
  if (part[3] == "pay-in-line") return call_services(*order);
  return {200,
          {{"order_id", order->id},
           {"total", shop::format_cents(order->total_cents)},
           {"paid", !order->paid_at.empty()},
           {"notified", order->notified}}};
}

Reply OrderApi::place(const Request& request) {
  json data = json::parse(request.body);
  const int64_t order_id = ++last_order_id_;
  data["order_id"] = order_id;
  const shop::Cart cart = shop::read_cart(data);

  json items = json::array();
  for (const auto& line : cart.lines)
    items.push_back({{"product_id", line.product_id}, {"quantity", line.quantity}});
  const json event = {{"order_id", order_id}, {"user_id", cart.user_id}, {"items", items}};
  const jobdock::Receipt receipt =
      jobdock_.emit("OrderPlaced", event.dump(),
                    {.id = std::to_string(order_id), .trace_id = request.header("x-trace-id")});
  return {202, {{"order_id", order_id}, {"trace_id", receipt.trace_id}}};
}

void OrderApi::commit_payment(int64_t order_id) {
  with_database([&](auto& database) {
    database.execute("UPDATE shop_orders SET paid_at = CURRENT_TIMESTAMP WHERE id = ? AND paid_at IS NULL",
                     {order_id});
  });
}

// This comes after the commit, so that the handlers find the order paid. If it throws, the caller gets
// a 503 and pays again, which changes nothing but announces once more.
Reply OrderApi::announce_payment(const shop::Order& order, const Request& request) {
  const jobdock::Receipt receipt =
      jobdock_.emit("OrderPaid", json{{"order_id", order.id}}.dump(),
                    {.id = std::to_string(order.id), .trace_id = request.header("x-trace-id")});
  return {200, {{"order_id", order.id}, {"paid", true}, {"trace_id", receipt.trace_id}}};
}

// The way without jobdock: the customer waits for every service, and gets the error of any.
Reply OrderApi::call_services(const shop::Order& order) {
  const json message = {{"to", order.phone},
                        {"text", "Thank you for order " + std::to_string(order.id) + "."}};
  Client(addresses_.sms).call({.path = "/messages", .body = message.dump()});
  with_database([&](auto& database) { shop::mark_notified(database, order.id); });

  const json sale = {{"order_id", order.id}, {"total_cents", order.total_cents}};
  Client(addresses_.erp).call({.path = "/orders", .body = sale.dump()});

  with_database([&](auto& /*database*/) { stats_.add(order, ""); });
  return {200, {{"order_id", order.id}, {"paid", true}}};
}

}  // namespace demo
