// The shop's database, MySQL, MariaDB or SQLite, behind one small interface.
#pragma once

#include <cstdint>
#include <jobdock/sql.hpp>
#include <string>
#include <variant>
#include <vector>

namespace shop {

// One row of a result. NULL reads as empty text.
class Row {
 public:
  explicit Row(std::vector<std::string> columns) : columns_(std::move(columns)) {}

  const std::string& text(size_t column) const { return columns_.at(column); }
  int64_t integer(size_t column) const { return std::stoll(text(column)); }

 private:
  std::vector<std::string> columns_;
};

// Each statement goes through `use`, so it throws what that throws, and may be repeated as that says.
// Within a call of `use` it runs on that call's session, and so in its transaction.
class Database : public jobdock::sql::Connection {
 public:
  // What the question marks of a statement stand for.
  using Values = std::vector<std::variant<int64_t, std::string>>;

  explicit Database(const std::string& url);

  // Throws jobdock::sql::Unreachable, with the fix, until schema.sql has been loaded.
  void require_schema();

  std::vector<Row> query(const std::string& sql, const Values& values = {});
  void execute(const std::string& sql, const Values& values = {});
  // `into` is a table with its columns, as in "users (id, phone)". A statement takes many rows.
  void insert(const std::string& into, const std::vector<Values>& rows);

  // The clause that follows an INSERT to make `assignments` in a row whose `key` is taken.
  std::string on_conflict(const std::string& key, const std::string& assignments) const;

 private:
  bool has_schema_ = false;
};

}  // namespace shop
