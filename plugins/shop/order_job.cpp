#include "shop/order_job.hpp"

namespace shop {

namespace {

struct OrderId {
  int64_t order_id = 0;
  JOBDOCK_FIELDS(order_id)
};

}  // namespace

void require_positive(int64_t number, const std::string& field) {
  if (number <= 0) throw jobdock::BadData("the data's field \"" + field + "\" must be a positive integer");
}

Cart read_cart(const nlohmann::json& data) {
  Cart cart = jobdock::read_data<Cart>(data);
  require_positive(cart.order_id, "order_id");
  require_positive(cart.user_id, "user_id");
  if (cart.items.empty()) throw jobdock::BadData(R"(the data's field "items" must list at least one item)");
  for (const Cart::Item& item : cart.items) {
    require_positive(item.product_id, "product_id");
    require_positive(item.quantity, "quantity");
  }
  return cart;
}

jobdock::Outcome wait_out(const std::exception& outage) {
  return jobdock::postpone(outage.what(), std::chrono::seconds(5));
}

jobdock::Outcome with_order(const jobdock::Job& job, Database& database,
                            const std::function<jobdock::Outcome(const Order&)>& work) try {
  const int64_t order_id = job.data<OrderId>().order_id;
  require_positive(order_id, "order_id");
  const std::optional<Order> order = find_order(database, order_id);
  if (!order) return jobdock::discard("order " + std::to_string(order_id) + " is gone");
  return work(*order);
} catch (const jobdock::sql::Unreachable& outage) {
  return wait_out(outage);
}

jobdock::Outcome with_paid_order(const jobdock::Job& job, Database& database,
                                 const std::function<jobdock::Outcome(const Order&)>& work) {
  return with_order(job, database, [&](const Order& order) {
    return order.paid_at.empty() ? jobdock::retry("order " + std::to_string(order.id) + " is not paid")
                                 : work(order);
  });
}

jobdock::Placeholders placeholders_of(const Order& order, const std::string& trace_id) {
  return {{"order_id", std::to_string(order.id)},
          {"user_id", std::to_string(order.user_id)},
          {"phone", order.phone},
          {"total", format_cents(order.total_cents)},
          {"paid_at", order.paid_at},
          {"trace_id", trace_id}};
}

}  // namespace shop
