-- For snowflake and uid IDs. The first node of each scheme records its layout (how the bits of an
-- ID are divided), and a node with a different layout is refused. This file is also used for SQLite and
-- PostgreSQL.
CREATE TABLE IF NOT EXISTS leaf_layout (
  scheme         VARCHAR(16) NOT NULL,
  layout         VARCHAR(64) NOT NULL,
  format_version INT         NOT NULL,
  PRIMARY KEY (scheme)
) /*! ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 */;
