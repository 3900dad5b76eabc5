#include "archive/migrate.hpp"

#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr std::string_view create_schema_table = R"(CREATE TABLE IF NOT EXISTS jobdock_schema (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  version INT NOT NULL
))";

// 0 if `source` has no row.
int64_t select_number(SqlSession& session, std::string_view expression, const Sql& source = {}) {
  const auto rows =
      session.query({cat("SELECT ", session.dialect().column(expression), source.text), source.values}, 1);
  return rows.empty() ? 0 : to_integer(rows[0][0]);
}

bool exists(SqlSession& session, std::string_view table) {
  const char* source =
      session.dialect().is_sqlite()
          ? " FROM sqlite_master WHERE name = ?"
          : " FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
  return select_number(session, "COUNT(*)", {source, {std::string(table)}}) > 0;
}

int64_t read_version(SqlSession& session, const Table& table) {
  if (!exists(session, "jobdock_schema")) return 0;
  const int64_t version =
      select_number(session, "version", {" FROM jobdock_schema WHERE name = ?", {std::string(table.name)}});
  if (version < 0 || version > std::ssize(table.migrations)) {
    throw Outage(cat(session.describe(), " has version ", version, " of the table ", table.name,
                     ", and this release knows version ", table.migrations.size(), "; upgrade jobdock"));
  }
  // Making it anew, unasked, would hide that its rows are gone.
  if (version > 0 && !exists(session, table.name)) {
    throw Outage(
        cat(session.describe(), " has lost the table ", table.name,
            "; restore it, or have an empty one made with: DELETE FROM jobdock_schema WHERE name = '",
            table.name, "'"));
  }
  return version;
}

std::string_view statement_for(const SqlSession& session, const Migration& migration) {
  if (session.dialect().is_sqlite()) return migration.sqlite;
  return session.has_default_expressions() || migration.mysql_5_7.empty() ? migration.mysql
                                                                          : migration.mysql_5_7;
}

// A failure closes the session, which gives the lock up.
void lock(SqlSession& session) {
  if (session.dialect().is_sqlite()) {
    session.execute({"BEGIN IMMEDIATE"});
  } else if (select_number(session, "GET_LOCK('jobdock_schema', 8)") != 1) {
    throw Outage("another host is still migrating " + session.describe());
  }
}

void unlock(SqlSession& session) {
  session.execute({session.dialect().is_sqlite() ? "COMMIT" : "DO RELEASE_LOCK('jobdock_schema')"});
}

}  // namespace

void migrate(SqlSession& session, const Table& table) {
  if (read_version(session, table) == std::ssize(table.migrations)) return;

  lock(session);
  session.execute({std::string(create_schema_table)});
  int64_t version = read_version(session, table);
  for (const Migration& migration : table.migrations.subspan(version)) {
    session.execute({std::string(statement_for(session, migration))});
    session.execute({"REPLACE INTO jobdock_schema (name, version) VALUES (?, ?)",
                     {std::string(table.name), cat(++version)}});
  }
  unlock(session);
}

}  // namespace jobdock::runner
