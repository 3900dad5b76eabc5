#include "archive/tables.hpp"

#include <array>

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

}  // namespace

constinit const Table failed_jobs_table{"jobdock_failed_jobs", failed_jobs_migrations};
constinit const Table outbox_table{"jobdock_outbox", outbox_migrations};

}  // namespace jobdock::runner
