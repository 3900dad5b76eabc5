#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "support/deployment.hpp"

namespace jobdock::test {

// A deployment with the shop's database, in which user 7 has paid 37.30 for order 1.
class Shop : public Deployment {
 protected:
  explicit Shop(Engine engine) : Shop(Database::create(engine)) {}
  explicit Shop(std::unique_ptr<Database> database) : database_(std::move(database)) {
    std::istringstream schema(read_file(source_folder() / "plugins/shop/schema.sql"));
    for (std::string statement; std::getline(schema >> std::ws, statement, ';');) sql(statement);
    sql("INSERT INTO shop_users VALUES (7, '+12025550107')");
    sql("INSERT INTO shop_products VALUES (1, 'Teapot', 2450), (2, '龙井茶 \"🍵\"', 640)");
    add_order(1, 3730, "2025-03-01 23:59:59");
    sql("INSERT INTO shop_order_items VALUES (1, 1, 1, 'Teapot', 2450, 1), (1, 2, 2, '龙井茶 \"🍵\"', 640, "
        "2)");
  }

  Database& database() { return *database_; }
  Database::Rows sql(const std::string& statement) { return database_->query(statement); }

  void add_order(int order_id, int64_t total_cents, const std::string& paid_at) {
    sql("INSERT INTO shop_orders (id, user_id, total_cents, paid_at) VALUES (" + std::to_string(order_id) +
        ", 7, " + std::to_string(total_cents) + ", '" + paid_at + "')");
  }

  // Installs the job's plugin, and gives the job this database, one attempt, and then `settings`.
  void deploy(const std::string& job, const nlohmann::json& settings = nlohmann::json::object()) {
    const std::map<std::string, std::string> plugins{{"SendSms", "send_sms"},
                                                     {"PushErp", "push_erp"},
                                                     {"UpdateStat", "update_stat"},
                                                     {"CreateOrder", "create_order"},
                                                     {"RestoreStock", "restore_stock"}};
    install_plugin(plugins.at(job));
    configure_job(job, {{"tries", 1}, {"settings", {{"database", database_->url()}}}});
    configure_job(job, {{"settings", settings}});
  }

  void configure_job(const std::string& job, const nlohmann::json& patch) {
    configure_events({{"jobs", {{job, patch}}}});
  }

  // The error of the only failed job, once there is one.
  std::string failure() { return wait_for_failed(1).at(0).at("error"); }

 private:
  std::unique_ptr<Database> database_;
};

}  // namespace jobdock::test
