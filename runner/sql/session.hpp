#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "config/address.hpp"
#include "model/errors.hpp"
#include "model/units.hpp"
#include "sql/dialect.hpp"
#include "system/descriptor.hpp"

namespace Poco::Data {
class Session;
class Statement;
}  // namespace Poco::Data

namespace jobdock::runner {

// An outage that waiting will not end: the server is too old, or is set up so that jobdock cannot use it.
struct UnsupportedDatabase : Outage {
  using Outage::Outage;
};

// One connection to MySQL or SQLite, in which each statement commits by itself, whatever the server's
// defaults are. For one thread at a time. Every failure throws Outage, after which the session is of no more
// use.
class SqlSession {
 public:
  static constexpr std::chrono::seconds connect_timeout{3};
  // For MySQL's answer to a statement, and for SQLite's lock.
  static constexpr std::chrono::seconds timeout{10};

  SqlSession(ServerAddress address, const std::stop_token& stop);
  SqlSession(const SqlSession&) = delete;
  SqlSession& operator=(const SqlSession&) = delete;
  ~SqlSession();

  Dialect dialect() const { return Dialect(!address_.file.empty()); }
  // "the database at 127.0.0.1:3306/shop".
  std::string describe() const;

  // How much one statement's values may hold.
  size_t max_packet_bytes() const { return max_packet_bytes_; }
  // Whether a column's default may be an expression, which MySQL 5.7 does not allow.
  bool has_default_expressions() const;

  // From now on, a stop request on this token ends any wait for the database.
  void set_stop_token(std::stop_token stop) { stop_ = std::move(stop); }

  // Whether MySQL has closed the connection, or SQLite's file was removed or replaced.
  bool is_stale() const;

  // `sql` selects `width` columns, each a Dialect::column.
  std::vector<SqlRow> query(const Sql& sql, size_t width);
  // Returns how many rows it changed.
  size_t execute(const Sql& sql);

 private:
  void open_mysql();
  void set_up_mysql();
  void open_sqlite();
  bool wait_for_lock() const;
  void run(const Sql& sql, const std::function<void(Poco::Data::Statement&)>& finish);

  ServerAddress address_;
  std::stop_token stop_;
  Instant deadline_;
  size_t max_packet_bytes_ = SIZE_MAX;
  Descriptor socket_;  // MySQL's, duplicated: its library closes its own on any error
  std::unique_ptr<Poco::Data::Session> session_;
};

}  // namespace jobdock::runner
