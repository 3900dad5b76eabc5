#include "sql/tables.hpp"

#include <array>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr std::array failed_jobs_migrations{
    Migration{.mysql = R"(CREATE TABLE IF NOT EXISTS jobdock_failed_jobs (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  failure_key VARCHAR(200) NOT NULL UNIQUE,
  job_id VARCHAR(200) NOT NULL,
  job VARCHAR(200) NOT NULL,
  queue VARCHAR(200) NOT NULL,
  event VARCHAR(200) NOT NULL,
  event_id VARCHAR(200) NOT NULL,
  listener VARCHAR(200) NOT NULL,
  trace_id VARCHAR(200) NOT NULL,
  plugin_version VARCHAR(200) NOT NULL,
  error TEXT NOT NULL,
  cause BINARY(12) NOT NULL,
  attempts INT NOT NULL,
  compensated BOOLEAN NOT NULL,
  dead_letter BOOLEAN NOT NULL,
  failed_at DATETIME(3) NOT NULL,
  data MEDIUMBLOB NOT NULL,
  error_start VARBINARY(1000) AS (LEFT(CAST(error AS BINARY), 1000)) STORED,
  INDEX (event_id),
  INDEX (trace_id),
  INDEX (cause),
  INDEX jobdock_failed_jobs_dead_letter (dead_letter),
  INDEX jobdock_failed_jobs_summary (cause, dead_letter, queue, job, failed_at),
  INDEX jobdock_failed_jobs_errors (id, cause, dead_letter, queue, job, failed_at, error_start)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin)",
              .sqlite = R"(CREATE TABLE IF NOT EXISTS jobdock_failed_jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  failure_key TEXT NOT NULL UNIQUE,
  job_id TEXT NOT NULL,
  job TEXT NOT NULL,
  queue TEXT NOT NULL,
  event TEXT NOT NULL,
  event_id TEXT NOT NULL,
  listener TEXT NOT NULL,
  trace_id TEXT NOT NULL,
  plugin_version TEXT NOT NULL,
  error TEXT NOT NULL,
  cause TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  compensated INTEGER NOT NULL,
  dead_letter INTEGER NOT NULL,
  failed_at TEXT NOT NULL,
  data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS jobdock_failed_jobs_event_id ON jobdock_failed_jobs (event_id);
CREATE INDEX IF NOT EXISTS jobdock_failed_jobs_trace_id ON jobdock_failed_jobs (trace_id);
CREATE INDEX IF NOT EXISTS jobdock_failed_jobs_cause ON jobdock_failed_jobs (cause);
CREATE INDEX IF NOT EXISTS jobdock_failed_jobs_dead_letter ON jobdock_failed_jobs (dead_letter);
CREATE INDEX IF NOT EXISTS jobdock_failed_jobs_summary
  ON jobdock_failed_jobs (cause, dead_letter, queue, job, failed_at);
CREATE INDEX IF NOT EXISTS jobdock_failed_jobs_errors
  ON jobdock_failed_jobs (cause, dead_letter, queue, job, failed_at, error))"}};

constexpr std::array outbox_migrations{Migration{
    .mysql = R"(CREATE TABLE IF NOT EXISTS jobdock_outbox (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  event VARCHAR(200) NOT NULL,
  event_id VARCHAR(200),
  trace_id VARCHAR(200),
  marker CHAR(36) NOT NULL DEFAULT (UUID()),
  data MEDIUMBLOB NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin)",
    .sqlite = R"(CREATE TABLE IF NOT EXISTS jobdock_outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  event TEXT NOT NULL,
  event_id TEXT,
  trace_id TEXT,
  marker TEXT NOT NULL DEFAULT (hex(randomblob(16))),
  data BLOB NOT NULL
))",
    // It has no random default. But an id comes again only after a restart or a TRUNCATE, at another time.
    .mysql_5_7 = R"(CREATE TABLE IF NOT EXISTS jobdock_outbox (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  event VARCHAR(200) NOT NULL,
  event_id VARCHAR(200),
  trace_id VARCHAR(200),
  marker DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  data MEDIUMBLOB NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin)"}};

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

constinit const Table failed_jobs_table{"jobdock_failed_jobs", failed_jobs_migrations};
constinit const Table outbox_table{"jobdock_outbox", outbox_migrations};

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
