// What the demo's shop sells, and to whom.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "shop/database.hpp"
#include "support/files.hpp"

namespace demo {

struct Product {
  int64_t id;
  const char* name;
  int64_t price_cents;
};

inline constexpr std::array<Product, 3> products{
    {{1, "Teapot", 2450}, {2, "龙井茶 🍵", 1280}, {3, "Cup", 399}}};

// Distinct for the users 1 to 100. 555-0100 to 555-0199 are reserved for fiction.
inline std::string phone_of(int64_t user_id) {
  return "+12025550" + std::to_string(100 + user_id % 100);
}

// Loads the project's schema into an empty database, and adds the products and these users.
inline void open_shop(shop::Database& database, const std::filesystem::path& project,
                      const std::vector<int64_t>& user_ids) {
  if (database.is_sqlite()) database.query("PRAGMA journal_mode = WAL");  // readers then wait for no writer
  std::istringstream schema(jobdock::test::read_file(project / "plugins/shop/schema.sql"));
  for (std::string statement; std::getline(schema >> std::ws, statement, ';');) database.execute(statement);

  std::vector<shop::Database::Values> rows;
  for (const auto& [id, name, price_cents] : products) rows.push_back({id, name, price_cents});
  database.insert("shop_products (id, name, price_cents)", rows);

  rows.clear();
  for (const int64_t user_id : user_ids) rows.push_back({user_id, phone_of(user_id)});
  database.insert("shop_users (id, phone)", rows);
}

}  // namespace demo
