-- Leases on worker ids. No ID of a worker bears a time after its ceiling_ms, and the next holder
-- starts above that: never lower it, and never delete a row. SQLite runs this too.
CREATE TABLE IF NOT EXISTS leaf_worker (
  scheme          VARCHAR(16) NOT NULL,
  worker_id       BIGINT      NOT NULL,
  token           BIGINT      NOT NULL,
  ceiling_ms      BIGINT      NOT NULL,
  expires_ms      BIGINT      NOT NULL,
  clock_offset_ms BIGINT      NOT NULL,
  PRIMARY KEY (scheme, worker_id)
) /*! ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 */;
