-- The stub (ticket) table, for segment.source=stub. It has one row per tag, and all tags share the
-- table's auto-increment counter. Never TRUNCATE it, because that resets the counter.
CREATE TABLE IF NOT EXISTS sequence_id (
  id           BIGINT       NOT NULL AUTO_INCREMENT,
  service_name VARCHAR(255) NOT NULL,
  PRIMARY KEY (id),
  UNIQUE KEY stub (service_name)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
