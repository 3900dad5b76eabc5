#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "demo/installation.hpp"
#include "demo/load.hpp"
#include "demo/order_api.hpp"
#include "demo/stand_in.hpp"
#include "demo/workspace.hpp"
#include "shop/database.hpp"

namespace demo {

// What the customers did, by their own count. At the end, everyone else's books must agree with it.
struct Ledger {
  struct Entry {
    std::string phone;
    int64_t total_cents = 0;
    bool paid = false;
  };

  std::map<int64_t, Entry> orders;  // by id
};

// All that the scenes play on: a host on the shipped etc/, the shop, its database and the stand-ins.
// It is for the main thread.
class Stage {
 public:
  static constexpr int64_t users = 100;  // their ids start at 1

  // `project` holds etc/, plugins/ and build/. Returns once the host is ready.
  explicit Stage(const std::filesystem::path& project);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  const std::filesystem::path& project() const { return project_; }
  Installation& installation() { return installation_; }
  shop::Database& database() { return database_; }
  StandIn& sms() { return sms_; }
  StandIn& erp() { return erp_; }
  std::string shop_origin() const { return api_.origin(); }
  const Ledger& ledger() const { return ledger_; }

  // Places orders through the shop's API, and returns their ids once they exist.
  std::vector<int64_t> place_orders(int count);
  // Starts paying the orders, 50 a second, at their "pay" or "pay-in-line" endpoint. Finish it before
  // placing others.
  Load pay(const std::vector<int64_t>& order_ids, const std::string& endpoint = "pay");

 private:
  // The host comes last so that it stops first, while its services still answer.
  std::filesystem::path project_;
  Workspace workspace_;
  shop::Database database_;
  StandIn sms_;
  StandIn erp_;
  OrderApi api_;
  Ledger ledger_;
  Installation installation_;
};

}  // namespace demo
