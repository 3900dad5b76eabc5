// Statements whose results read the same on MySQL, MariaDB and SQLite. Header only, C++17. Link with
// jobdock::sql, which is sql.hpp's libraries and -lmariadb -lsqlite3.
//
//   jobdock::sql::Database database{"mysql://user:password@host/shop"};   // a member of the handler
//
//   for (const auto& row : database.query("SELECT total, note FROM orders WHERE user_id = ?", {7}))
//     job.log().info(row.decimal("total", 2));
//
// Poco's own reading makes a float of a DECIMAL, refuses a TIMESTAMP and crashes on LONGTEXT and JSON. So the
// statements go to the database's C library, on Poco's session.
#pragma once

#include <Poco/Data/DataException.h>
#include <Poco/Data/MySQL/Utility.h>
#include <Poco/Data/SQLite/Utility.h>
#include <sqlite3.h>

#include <array>
#include <charconv>
#include <cmath>
#include <jobdock/sql.hpp>
#include <memory>
#include <variant>

namespace jobdock::sql {

// What a question mark stands for: NULL, a whole number or text. Give a decimal as text.
using Value = std::variant<std::nullptr_t, int64_t, std::string>;
using Values = std::vector<Value>;

// One row of a result. Every member throws Error if the column is missing, or does not hold what is asked
// for.
class Row {
 public:
  using Names = std::vector<std::string>;
  using Cells = std::vector<std::optional<std::string>>;

  // Its place, from 0, or its name.
  struct Column {
    Column(int number) : place(number) {}
    Column(size_t number) : place(number) {}
    Column(const char* text) : name(text) {}

    size_t place = 0;
    std::string_view name;
  };

  Row(std::shared_ptr<const Names> names, Cells cells) : names_(std::move(names)), cells_(std::move(cells)) {}

  bool is_null(Column column) const { return !cells_[find(column)]; }
  // The bytes of any column; empty for NULL.
  std::string text(Column column) const { return cells_[find(column)].value_or(""); }
  // A JSON string, or null.
  nlohmann::json text_or_null(Column column) const {
    return is_null(column) ? nlohmann::json() : nlohmann::json(text(column));
  }

  int64_t integer(Column column) const {
    const std::string digits = is_null(column) ? "" : without_trailing_zeros(text(column));
    const char* const end = digits.data() + digits.size();
    int64_t number = 0;
    const auto result = std::from_chars(digits.data(), end, number);
    if (result.ec != std::errc() || result.ptr != end) refuse(column, "a whole number");
    return number;
  }

  // With exactly so many places, as "12.50". MySQL keeps a DECIMAL's zeros, and SQLite stores it as a float
  // or an integer, so their text differs. Further digits are rounded, half away from zero.
  std::string decimal(Column column, size_t places) const {
    std::string digits = text(column);
    const char* const end = digits.data() + digits.size();
    double number = 0;
    const auto result = std::from_chars(digits.data(), end, number);
    if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number)) refuse(column, "a number");
    if (digits.find_first_of("eE") != std::string::npos) {
      std::array<char, 400> fixed{};
      digits.assign(fixed.data(),
                    std::to_chars(fixed.begin(), fixed.end(), number, std::chars_format::fixed).ptr);
    }
    const std::string size = round(digits.substr(digits.front() == '-' ? 1 : 0), places);
    return (number < 0 && size.find_first_of("123456789") != std::string::npos ? "-" : "") + size;
  }

 private:
  size_t find(Column column) const {
    if (!column.name.empty())
      column.place = std::find(names_->begin(), names_->end(), column.name) - names_->begin();
    if (column.place < cells_.size()) return column.place;
    throw Error("the result has no column " +
                (column.name.empty() ? std::to_string(column.place) : std::string(column.name)));
  }

  [[noreturn]] void refuse(Column column, const std::string& wanted) const {
    throw Error("the column " + (*names_)[find(column)] +
                (is_null(column) ? " is NULL, and not " : " is not ") + wanted);
  }

  static std::string without_trailing_zeros(std::string digits) {
    const size_t point = digits.find('.');
    if (point != std::string::npos && digits.find_first_not_of('0', point + 1) == std::string::npos)
      digits.erase(point);
    return digits;
  }

  // On the digits, since a DECIMAL may have more than any float.
  static std::string round(std::string digits, size_t places) {
    const size_t point = std::min(digits.find('.'), digits.size());
    digits.erase(point, 1).resize(point + places + 1, '0');
    bool carries = digits.back() >= '5';
    digits.pop_back();
    for (auto digit = digits.rbegin(); carries && digit != digits.rend(); ++digit) {
      carries = *digit == '9';
      *digit = carries ? '0' : static_cast<char>(*digit + 1);
    }
    if (places > 0) digits.insert(point, ".");
    return (carries ? "1" : point == 0 ? "0" : "") + digits;
  }

  std::shared_ptr<const Names> names_;
  Cells cells_;
};

namespace detail {

struct Result {
  std::vector<Row> rows;
  uint64_t changed = 0;
};

inline void check_count(size_t marks, const Values& values) {
  if (marks == values.size()) return;
  throw Error("the statement has " + std::to_string(marks) + " question marks, and was given " +
              std::to_string(values.size()) + " values");
}

inline Result run_on_sqlite(sqlite3* database, const std::string& sql, const Values& values) {
  const auto check = [&](int status) {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
      throw Poco::Data::DataException(sqlite3_errmsg(database));
    return status;
  };
  sqlite3_stmt* statement = nullptr;
  const char* rest = nullptr;
  check(sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, &rest));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  // MySQL refuses these too.
  if (statement == nullptr || std::string_view(rest).find_first_not_of(" \t\r\n;") != std::string_view::npos)
    throw Error("the SQL must be one statement");

  check_count(sqlite3_bind_parameter_count(statement), values);
  for (int at = 0; at < static_cast<int>(values.size()); ++at) {
    if (const auto* number = std::get_if<int64_t>(&values[at]))
      check(sqlite3_bind_int64(statement, at + 1, *number));
    if (const auto* text = std::get_if<std::string>(&values[at]))
      check(sqlite3_bind_text64(statement, at + 1, text->data(), text->size(), nullptr, SQLITE_UTF8));
  }

  const auto names = std::make_shared<Row::Names>();
  for (int at = 0; at < sqlite3_column_count(statement); ++at)
    names->emplace_back(sqlite3_column_name(statement, at));
  Result result;
  const int64_t changed_before = sqlite3_total_changes64(database);
  while (check(sqlite3_step(statement)) == SQLITE_ROW) {
    Row::Cells cells(names->size());
    for (int at = 0; at < static_cast<int>(cells.size()); ++at) {
      const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement, at));
      if (bytes != nullptr) cells[at].emplace(bytes, sqlite3_column_bytes(statement, at));
    }
    result.rows.emplace_back(names, std::move(cells));
  }
  if (sqlite3_total_changes64(database) != changed_before) result.changed = sqlite3_changes64(database);
  return result;
}

inline Result run_on_mysql(MYSQL* database, const std::string& sql, Values values) {
  const std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> owner(mysql_stmt_init(database),
                                                                       mysql_stmt_close);
  MYSQL_STMT* statement = owner.get();
  if (statement == nullptr) throw Poco::Data::DataException(mysql_error(database));
  const auto check = [&](int status) {
    if (status == 1) throw Poco::Data::DataException(mysql_stmt_error(statement));
    return status;
  };
  check(mysql_stmt_prepare(statement, sql.data(), sql.size()) != 0);

  check_count(mysql_stmt_param_count(statement), values);
  std::vector<MYSQL_BIND> inputs(values.size());
  for (size_t at = 0; at < values.size(); ++at) {
    auto* number = std::get_if<int64_t>(&values[at]);
    auto* text = std::get_if<std::string>(&values[at]);
    inputs[at].buffer_type = number != nullptr ? MYSQL_TYPE_LONGLONG
                             : text != nullptr ? MYSQL_TYPE_STRING
                                               : MYSQL_TYPE_NULL;
    inputs[at].buffer = text != nullptr ? static_cast<void*>(text->data()) : number;
    inputs[at].buffer_length = text != nullptr ? text->size() : 0;
  }
  check(mysql_stmt_bind_param(statement, inputs.data()) != 0 || mysql_stmt_execute(statement) != 0);

  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> columns(
      mysql_stmt_result_metadata(statement), mysql_free_result);
  if (!columns) return {{}, mysql_stmt_affected_rows(statement)};

  // Any number or time fits. Longer text is fetched again, into room of its own size.
  struct Output {
    std::array<char, 400> start;
    unsigned long size;
    my_bool is_null;
  };
  const auto names = std::make_shared<Row::Names>();
  std::vector<Output> outputs(mysql_num_fields(columns.get()));
  std::vector<MYSQL_BIND> binds(outputs.size());
  for (unsigned at = 0; at < outputs.size(); ++at) {
    names->emplace_back(mysql_fetch_field_direct(columns.get(), at)->name);
    binds[at].buffer_type = MYSQL_TYPE_STRING;
    binds[at].buffer = outputs[at].start.data();
    binds[at].buffer_length = outputs[at].start.size();
    binds[at].length = &outputs[at].size;
    binds[at].is_null = &outputs[at].is_null;
  }
  check(mysql_stmt_bind_result(statement, binds.data()) != 0);

  Result result;
  while (check(mysql_stmt_fetch(statement)) != MYSQL_NO_DATA) {
    Row::Cells cells(outputs.size());
    for (unsigned at = 0; at < outputs.size(); ++at) {
      const auto& [start, size, is_null] = outputs[at];
      if (is_null != 0) continue;
      std::string& text = cells[at].emplace(start.data(), std::min(size, start.size()));
      if (size <= start.size()) continue;
      text.resize(size);
      MYSQL_BIND whole = binds[at];
      whole.buffer = text.data();
      whole.buffer_length = text.size();
      check(mysql_stmt_fetch_column(statement, &whole, at, 0) != 0);
    }
    result.rows.emplace_back(names, std::move(cells));
  }
  return result;
}

}  // namespace detail

// Each statement goes through `use`, so it throws what that throws, and may be repeated as that says. Within
// a call of `use` it runs on that call's session, and so in its transaction.
class Database : public Connection {
 public:
  using Connection::Connection;

  // All of the result is held in memory.
  std::vector<Row> query(const std::string& sql, const Values& values = {}) { return run(sql, values).rows; }
  // Returns how many rows it changed. MySQL leaves out a row that an UPDATE sets to what it was.
  uint64_t execute(const std::string& sql, const Values& values = {}) { return run(sql, values).changed; }

 private:
  detail::Result run(const std::string& sql, const Values& values) {
    return use([&](Session& session) {
      return is_sqlite() ? detail::run_on_sqlite(Poco::Data::SQLite::Utility::dbHandle(session), sql, values)
                         : detail::run_on_mysql(Poco::Data::MySQL::Utility::handle(session), sql, values);
    });
  }
};

}  // namespace jobdock::sql
