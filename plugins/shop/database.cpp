#include "shop/database.hpp"

#include <algorithm>

namespace shop {
namespace {

// Far below either database's limit on the question marks of a statement.
constexpr size_t rows_per_insert = 200;

// "(?, ?, ?)"
std::string question_marks(size_t count) {
  std::string marks = "(?";
  for (size_t mark = 1; mark < count; ++mark) marks += ", ?";
  return marks + ")";
}

}  // namespace

// A value that does not fit must fail its order rather than be cut, and a payment must not show before its
// commit.
Database::Database(const std::string& url)
    : jobdock::sql::Database(
          url, {"SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_big_selects = 1",
                "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"}) {}

void Database::require_schema() {
  if (has_schema_) return;
  has_schema_ = !query(is_sqlite() ? "SELECT 1 FROM sqlite_master WHERE name = 'shop_orders'"
                                   : "SELECT 1 FROM information_schema.tables"
                                     " WHERE table_schema = DATABASE() AND table_name = 'shop_orders'")
                     .empty();
  if (!has_schema_) {
    throw jobdock::sql::Unreachable(
        "the shop's database has no table shop_orders; load plugins/shop/schema.sql into it");
  }
}

void Database::insert(const std::string& into, const std::vector<Values>& rows) {
  for (size_t first = 0; first < rows.size(); first += rows_per_insert) {
    std::string sql = "INSERT INTO " + into + " VALUES ";
    Values values;
    for (size_t row = first; row < std::min(first + rows_per_insert, rows.size()); ++row) {
      sql += (row == first ? "" : ", ") + question_marks(rows[row].size());
      values.insert(values.end(), rows[row].begin(), rows[row].end());
    }
    execute(sql, values);
  }
}

std::string Database::on_conflict(const std::string& key, const std::string& assignments) const {
  return (is_sqlite() ? " ON CONFLICT(" + key + ") DO UPDATE SET " : " ON DUPLICATE KEY UPDATE ") +
         assignments;
}

}  // namespace shop
