#pragma once

#include <memory>
#include <string>
#include <vector>

namespace jobdock::test {

enum class Engine { mariadb, sqlite };

// "MariaDB" or "SQLite", which suits the name of a parameterised test.
std::string name_of(Engine engine);

class MariaDb;

// A new, empty database, and a session of the test's own on it.
class Database {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  // All of a process's MariaDB databases are on one server, which starts with the first of them.
  static std::unique_ptr<Database> create(Engine engine);
  // On a server of its own, which the test may stop or reconfigure. `options` go on its command line.
  static std::unique_ptr<MariaDb> create_server(const std::vector<std::string>& options = {});

  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  // For "database" in jobdock.json. MariaDB's holds `password`, percent-encoded.
  virtual std::string url() const = 0;
  static constexpr const char* password = "sql-s3cret@/:%";

  // Runs one statement. Values come as their bytes, and NULL as "NULL". Throws std::runtime_error.
  virtual Rows query(const std::string& sql) = 0;
  // The same on a session of its own, outside any transaction that `query` has begun.
  virtual Rows query_aside(const std::string& sql) = 0;
  // The first value of the first row.
  std::string value(const std::string& sql) { return query(sql).at(0).at(0); }

  // Until `bring_back`, nobody but the test can write: MariaDB's URL drops and refuses connections,
  // and SQLite's file is locked.
  virtual void take_down() = 0;
  virtual void bring_back() = 0;
};

// A database, and the process of its server.
class MariaDb : public Database {
 public:
  // By SIGKILL, and by SIGTERM. Both wait for the exit, and neither loses a commit.
  virtual void crash() = 0;
  virtual void stop() = 0;
  // With the same port and data. It waits until the server answers. The server ends with the calling thread.
  virtual void start() = 0;

  // In between, connections are accepted and nothing is answered, not even `query`.
  virtual void freeze() = 0;
  virtual void thaw() = 0;
};

}  // namespace jobdock::test
