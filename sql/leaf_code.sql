-- For codes, and written only by leafd. The first node records a fingerprint of each tag's format
-- and key, and a node with another is refused. The key cannot be derived from it.
CREATE TABLE IF NOT EXISTS leaf_code (
  biz_tag        VARBINARY(1020) NOT NULL,
  format_version INT             NOT NULL,
  fingerprint    VARBINARY(255)  NOT NULL,
  PRIMARY KEY (biz_tag)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
