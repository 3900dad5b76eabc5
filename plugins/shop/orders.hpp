// What the plugins do with an order that exists. Each function is harmless to repeat, and throws what
// Database throws.
#pragma once

#include <chrono>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "shop/database.hpp"

namespace shop {

// How long the shop's keys stay in jobdock_effects: longer than anyone would wait to retry a job.
inline constexpr std::chrono::days keys_kept{400};

struct Order {
  int64_t id = 0;
  int64_t user_id = 0;
  int64_t total_cents = 0;
  std::string phone;    // empty if the user has none
  std::string paid_at;  // "YYYY-MM-DD hh:mm:ss", or empty
  bool notified = false;
};

std::optional<Order> find_order(Database& database, int64_t order_id);

// The order with its items, as the ERP wants it.
nlohmann::json describe_order(Database& database, const Order& order);

void mark_notified(Database& database, int64_t order_id);

// Returns whether it is closed.
bool close_unless_paid(Database& database, int64_t order_id);

class DailyStats {
 public:
  explicit DailyStats(Database& database) : database_(&database) {}

  // Adds a paid order to its day's totals. False if they include it already.
  bool add(const Order& order, const std::string& trace_id);

 private:
  Database* database_;
  jobdock::sql::Once counted_{"shop.counted", keys_kept};
};

// 1250 is "12.50".
std::string format_cents(int64_t cents);

}  // namespace shop
