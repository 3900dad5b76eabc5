#include "support/database.hpp"

#include <mysql.h>
#include <sqlite3.h>

#include <csignal>
#include <stdexcept>

#include "support/files.hpp"
#include "support/mariadb.hpp"
#include "support/tcp_proxy.hpp"

// The sessions use the C libraries, so that what the tests see does not depend on Poco::Data, as the
// product does.
namespace jobdock::test {
namespace {

class MariaDbSession {
 public:
  explicit MariaDbSession(uint16_t port) : handle_(mysql_init(nullptr), mysql_close) {
    mysql_options(handle_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (mysql_real_connect(handle_.get(), "127.0.0.1", "root", "", nullptr, port, nullptr, 0) == nullptr) {
      fail("connect");
    }
  }

  Database::Rows query(const std::string& sql) {
    if (mysql_real_query(handle_.get(), sql.data(), sql.size()) != 0) fail(sql);
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_store_result(handle_.get()),
                                                                  mysql_free_result);
    if (mysql_errno(handle_.get()) != 0) fail(sql);
    Database::Rows rows;
    if (!result) return rows;
    while (MYSQL_ROW values = mysql_fetch_row(result.get())) {
      const unsigned long* sizes = mysql_fetch_lengths(result.get());
      auto& row = rows.emplace_back();
      for (unsigned column = 0; column < mysql_num_fields(result.get()); ++column) {
        row.push_back(values[column] != nullptr ? std::string(values[column], sizes[column]) : "NULL");
      }
    }
    return rows;
  }

 private:
  [[noreturn]] void fail(const std::string& step) const {
    throw std::runtime_error("MariaDB: " + step + ": " + mysql_error(handle_.get()));
  }

  std::unique_ptr<MYSQL, void (*)(MYSQL*)> handle_;
};

// A server with the account that the product uses.
class ShopServer : public MariaDbServer {
 public:
  explicit ShopServer(const Arguments& options = {}) : MariaDbServer(Mode::quick, options) {
    MariaDbSession(port().number())
        .query(std::string("CREATE USER shop@'127.0.0.1' IDENTIFIED BY '") + Database::password + "'");
  }

  std::string next_name() { return "shop" + std::to_string(++databases_); }

 private:
  int databases_ = 0;
};

class ServedDatabase final : public MariaDb {
 public:
  explicit ServedDatabase(std::shared_ptr<ShopServer> server)
      : server_(std::move(server)),
        name_(server_->next_name()),
        session_(server_->port().number()),
        proxy_(server_->port().address()) {
    session_.query("CREATE DATABASE " + name_);
    session_.query("GRANT ALL ON " + name_ + ".* TO shop@'127.0.0.1'");
    session_.query("USE " + name_);
  }

  std::string url() const override {
    return "mysql://shop:sql-s3cret%40%2F%3A%25@" + proxy_.address() + "/" + name_;
  }
  Rows query(const std::string& sql) override { return session_.query(sql); }
  Rows query_aside(const std::string& sql) override { return connect().query(sql); }
  void take_down() override { proxy_.take_down(); }
  void bring_back() override { proxy_.bring_back(); }

  void crash() override { server_->end(SIGKILL); }
  void stop() override { server_->end(SIGTERM); }
  void start() override {
    server_->start();
    session_ = connect();
  }
  void freeze() override { server_->process().freeze(); }
  void thaw() override { server_->process().signal(SIGCONT); }

 private:
  MariaDbSession connect() const {
    MariaDbSession session(server_->port().number());
    session.query("USE " + name_);
    return session;
  }

  std::shared_ptr<ShopServer> server_;
  std::string name_;
  MariaDbSession session_;
  TcpProxy proxy_;
};

class SqliteSession {
 public:
  explicit SqliteSession(const std::string& file) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(file.c_str(), &opened);
    handle_.reset(opened);
    if (status != SQLITE_OK) fail("open");
    sqlite3_busy_timeout(opened, static_cast<int>(std::chrono::milliseconds(patience).count()));
  }

  Database::Rows query(const std::string& sql) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail(sql);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
    Database::Rows rows;
    for (int status = sqlite3_step(prepared); status != SQLITE_DONE; status = sqlite3_step(prepared)) {
      if (status != SQLITE_ROW) fail(sql);
      auto& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
        const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(prepared, column));
        row.push_back(bytes != nullptr ? std::string(bytes, sqlite3_column_bytes(prepared, column)) : "NULL");
      }
    }
    return rows;
  }

 private:
  [[noreturn]] void fail(const std::string& step) const {
    throw std::runtime_error("SQLite: " + step + ": " + sqlite3_errmsg(handle_.get()));
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

class Sqlite final : public Database {
 public:
  std::string url() const override { return "sqlite:" + file(); }
  Rows query(const std::string& sql) override { return session_.query(sql); }
  Rows query_aside(const std::string& sql) override { return SqliteSession(file()).query(sql); }
  void take_down() override { query("BEGIN EXCLUSIVE"); }
  void bring_back() override { query("COMMIT"); }

 private:
  std::string file() const { return folder_ / "shop.db"; }

  TempFolder folder_;
  SqliteSession session_{file()};
};

}  // namespace

std::string name_of(Engine engine) {
  return engine == Engine::mariadb ? "MariaDB" : "SQLite";
}

std::unique_ptr<Database> Database::create(Engine engine) {
  if (engine == Engine::sqlite) return std::make_unique<Sqlite>();
  static const auto server = std::make_shared<ShopServer>();
  return std::make_unique<ServedDatabase>(server);
}

std::unique_ptr<MariaDb> Database::create_server(const std::vector<std::string>& options) {
  return std::make_unique<ServedDatabase>(std::make_shared<ShopServer>(options));
}

}  // namespace jobdock::test
