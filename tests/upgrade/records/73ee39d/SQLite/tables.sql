CREATE TABLE jobdock_schema (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  version INT NOT NULL
);
INSERT INTO jobdock_schema (name, version)
  VALUES ('jobdock_failed_jobs', 1);
INSERT INTO jobdock_schema (name, version)
  VALUES ('jobdock_outbox', 1);
CREATE TABLE jobdock_failed_jobs (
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
INSERT INTO jobdock_failed_jobs (id, failure_key, job_id, job, queue, event, event_id, listener, trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data)
  VALUES (1, 'v07gekhhgwgr47vyyaef', '5grrvth23w4n7q4hqzx6', 'Mail', 'work', '', '', '', 'f98fa26a79cc47db89e5ad0fb2f1290e', '1.0.0', 'as told', '3ab86eb420dc', 1, 0, 0, '2026-12-29 05:15:28.070', X'7B226E616D65223A20226661696C6564222C2022646F223A20226661696C222C2022756E74696C223A20226375726564227D');
INSERT INTO jobdock_failed_jobs (id, failure_key, job_id, job, queue, event, event_id, listener, trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data)
  VALUES (2, 'btqsgdrtqbc0db4r343f', '7yqqcxpsht3f2sbvsafd', 'Charge', 'work', '', '', '', '8218882f372a73f43cfda53381b96c9e', '1.0.0', 'as told', '5ae19e549d37', 1, 1, 0, '2026-12-29 05:15:28.222', X'7B226E616D65223A2022756E646F6E65222C2022646F223A20226661696C227D');
INSERT INTO jobdock_failed_jobs (id, failure_key, job_id, job, queue, event, event_id, listener, trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data)
  VALUES (3, 'bx7xz87t6aserhnbktv7', '7yqqcxpsht3f2sbvsafd-f', 'Refund', 'work', '', '', '', '8218882f372a73f43cfda53381b96c9e', '1.0.0', 'as told', '4206bb9f84e8', 1, 0, 1, '2026-12-29 05:15:28.227', X'7B226E616D65223A2022756E646F6E65222C2022646F223A20226661696C227D');
CREATE INDEX jobdock_failed_jobs_event_id ON jobdock_failed_jobs (event_id);
CREATE INDEX jobdock_failed_jobs_trace_id ON jobdock_failed_jobs (trace_id);
CREATE INDEX jobdock_failed_jobs_cause ON jobdock_failed_jobs (cause);
CREATE INDEX jobdock_failed_jobs_dead_letter ON jobdock_failed_jobs (dead_letter);
CREATE INDEX jobdock_failed_jobs_summary
  ON jobdock_failed_jobs (cause, dead_letter, queue, job, failed_at);
CREATE INDEX jobdock_failed_jobs_errors
  ON jobdock_failed_jobs (cause, dead_letter, queue, job, failed_at, error);
CREATE TABLE jobdock_outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  event TEXT NOT NULL,
  event_id TEXT,
  trace_id TEXT,
  marker TEXT NOT NULL DEFAULT (hex(randomblob(16))),
  data BLOB NOT NULL
);
INSERT INTO jobdock_outbox (id, event, event_id, trace_id, marker, data)
  VALUES (1, 'Paid', NULL, NULL, '4E54D68B3CC61A77D9A9A89E2154CC19', '{"name": "outbox"}');
