-- For snowflake and uid IDs. The first node of each scheme records its layout, and a node with
-- another is refused. SQLite runs this too.
CREATE TABLE IF NOT EXISTS leaf_layout (
  scheme         VARCHAR(16) NOT NULL,
  layout         VARCHAR(64) NOT NULL,
  format_version INT         NOT NULL,
  PRIMARY KEY (scheme)
) /*! ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 */;
