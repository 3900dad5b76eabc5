// What the demo's shop sells, and to whom.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace shop {
class Database;
}

namespace demo {

struct Product {
  int64_t id;
  const char* name;
  int64_t price_cents;
};

inline constexpr std::array<Product, 3> products{
    {{1, "Teapot", 2450}, {2, "龙井茶 🍵", 1280}, {3, "Cup", 399}}};

// Distinct for the users 1 to 100.
std::string phone_of(int64_t user_id);

// Loads the project's schema into an empty database, and adds the products and these users.
void open_shop(shop::Database& database, const std::filesystem::path& project,
               const std::vector<int64_t>& user_ids);

}  // namespace demo
