#include "demo/traffic.hpp"

#include <cmath>
#include <numbers>

#include "demo/catalog.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

// The ERP's four workers take ten orders a second, so each wave leaves a backlog that drains before the next.
constexpr auto erp_delay = 400ms;
constexpr double mean_orders = 7;
constexpr double wave_orders = 6;
constexpr double wave_seconds = 90;

}  // namespace

Traffic::Traffic(Stage& stage) : shop_(stage.shop_origin()) {
  stage.sms().behave({.delay = 100ms});
  stage.erp().behave({.delay = erp_delay});
}

void Traffic::step() {
  const auto pay = [&](int64_t id) { return shop_.send({.path = "/orders/" + std::to_string(id) + "/pay"}); };
  while (!unpaid_.empty() && pay(unpaid_.front()).status == 200) unpaid_.pop_front();

  const double wave = std::sin(2 * std::numbers::pi * static_cast<double>(seconds_++) / wave_seconds);
  for (int left = std::poisson_distribution(mean_orders + wave_orders * wave)(random_); left > 0; --left) {
    const json item = {{"product_id", products.at(random_() % products.size()).id}, {"quantity", 1}};
    const json cart = {{"user_id", random_() % Stage::users + 1}, {"items", json::array({item})}};
    const Reply reply = shop_.send({.path = "/orders", .body = cart.dump()});
    if (reply.status == 202) unpaid_.push_back(reply.body.at("order_id"));
  }
}

}  // namespace demo
