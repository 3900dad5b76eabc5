// The shop's database, on MySQL, MariaDB or SQLite.
#pragma once

#include <jobdock/database.hpp>
#include <string>
#include <vector>

namespace shop {

using jobdock::sql::Row;

class Database : public jobdock::sql::Database {
 public:
  using Values = jobdock::sql::Values;

  explicit Database(const std::string& url);

  // Throws jobdock::sql::Unreachable, with the fix, until schema.sql has been loaded.
  void require_schema();

  // `into` is a table with its columns, as in "users (id, phone)". A statement takes many rows.
  void insert(const std::string& into, const std::vector<Values>& rows);

  // The clause that follows an INSERT to make `assignments` in a row whose `key` is taken.
  std::string on_conflict(const std::string& key, const std::string& assignments) const;

 private:
  bool has_schema_ = false;
};

}  // namespace shop
