-- Leases on the worker ids of snowflake and uid IDs. ceiling_ms is the latest time that an ID of
-- that worker may contain, and the next holder of the worker id starts above it. Never lower it, and
-- never delete a row. This file is also used for SQLite and
-- PostgreSQL.
CREATE TABLE IF NOT EXISTS leaf_worker (
  scheme          VARCHAR(16) NOT NULL,
  worker_id       BIGINT      NOT NULL,
  token           BIGINT      NOT NULL,
  ceiling_ms      BIGINT      NOT NULL,
  expires_ms      BIGINT      NOT NULL,
  clock_offset_ms BIGINT      NOT NULL,
  PRIMARY KEY (scheme, worker_id)
) /*! ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 */;
