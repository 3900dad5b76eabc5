CREATE TABLE `jobdock_failed_jobs` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `failure_key` varchar(200) NOT NULL,
  `job_id` varchar(200) NOT NULL,
  `job` varchar(200) NOT NULL,
  `queue` varchar(200) NOT NULL,
  `event` varchar(200) NOT NULL,
  `event_id` varchar(200) NOT NULL,
  `listener` varchar(200) NOT NULL,
  `trace_id` varchar(200) NOT NULL,
  `plugin_version` varchar(200) NOT NULL,
  `error` text NOT NULL,
  `cause` binary(12) NOT NULL,
  `attempts` int(11) NOT NULL,
  `compensated` tinyint(1) NOT NULL,
  `dead_letter` tinyint(1) NOT NULL,
  `failed_at` datetime(3) NOT NULL,
  `data` mediumblob NOT NULL,
  `error_start` varbinary(1000) GENERATED ALWAYS AS (left(cast(`error` as char charset binary),1000)) STORED,
  PRIMARY KEY (`id`),
  UNIQUE KEY `failure_key` (`failure_key`),
  KEY `event_id` (`event_id`),
  KEY `trace_id` (`trace_id`),
  KEY `cause` (`cause`),
  KEY `jobdock_failed_jobs_dead_letter` (`dead_letter`),
  KEY `jobdock_failed_jobs_summary` (`cause`,`dead_letter`,`queue`,`job`,`failed_at`),
  KEY `jobdock_failed_jobs_errors` (`id`,`cause`,`dead_letter`,`queue`,`job`,`failed_at`,`error_start`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO jobdock_failed_jobs (id, failure_key, job_id, job, queue, event, event_id, listener, trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data)
  VALUES ('1', '3dde0pzeyjtx9g56x433', 'swpxmj8agn1y5zrt3z4e', 'Mail', 'work', '', '', '', '9661c95d9844ee367054c5a7c87f6e9d', '1.0.0', 'as told', '3ab86eb420dc', '1', '0', '0', '2026-12-29 05:15:15.952', '{"name": "failed", "do": "fail", "until": "cured"}');
INSERT INTO jobdock_failed_jobs (id, failure_key, job_id, job, queue, event, event_id, listener, trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data)
  VALUES ('2', 'n25t6qe60jsf83bp3dd7', 'fdb7xp6yksn4nbmym5cv', 'Charge', 'work', '', '', '', 'b51978ac7be242e8621f036f95da3857', '1.0.0', 'as told', '5ae19e549d37', '1', '1', '0', '2026-12-29 05:15:16.228', '{"name": "undone", "do": "fail"}');
INSERT INTO jobdock_failed_jobs (id, failure_key, job_id, job, queue, event, event_id, listener, trace_id, plugin_version, error, cause, attempts, compensated, dead_letter, failed_at, data)
  VALUES ('3', 'dse37s4e9sr46g6g02v3', 'fdb7xp6yksn4nbmym5cv-f', 'Refund', 'work', '', '', '', 'b51978ac7be242e8621f036f95da3857', '1.0.0', 'as told', '4206bb9f84e8', '1', '0', '1', '2026-12-29 05:15:16.233', '{"name": "undone", "do": "fail"}');
CREATE TABLE `jobdock_outbox` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `event` varchar(200) NOT NULL,
  `event_id` varchar(200) DEFAULT NULL,
  `trace_id` varchar(200) DEFAULT NULL,
  `marker` char(36) NOT NULL DEFAULT (uuid()),
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO jobdock_outbox (id, event, event_id, trace_id, marker, data)
  VALUES ('1', 'Paid', NULL, NULL, 'd6b84c07-0346-11f2-918c-02fc00000001', '{"name": "outbox"}');
CREATE TABLE `jobdock_schema` (
  `name` varchar(64) NOT NULL,
  `version` int(11) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
INSERT INTO jobdock_schema (name, version)
  VALUES ('jobdock_failed_jobs', '1');
INSERT INTO jobdock_schema (name, version)
  VALUES ('jobdock_outbox', '1');
