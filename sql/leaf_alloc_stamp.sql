-- Optional, and written only by leafd. Each row (a stamp) records which server and which copy of
-- leaf_alloc a tag's counter belongs to, so that even a node with no saved state notices a restore.
-- Back it up and restore it together with leaf_alloc.
CREATE TABLE IF NOT EXISTS leaf_alloc_stamp (
  counter_table  VARBINARY(256)  NOT NULL,
  biz_tag        VARBINARY(1020) NOT NULL,
  format_version INT     NOT NULL,
  origin         BIGINT  NOT NULL COMMENT 'The server or cluster that the counter was written on',
  cluster_member BIGINT  NOT NULL COMMENT 'The member of that cluster, or 0',
  table_created  BIGINT  NOT NULL COMMENT 'When counter_table was created there, in Unix seconds',
  renewal        BIGINT  NOT NULL COMMENT 'The last renewal, in Unix microseconds, or 0',
  after_loss     BOOLEAN NOT NULL COMMENT 'Whether reservations may have been lost before it',
  covered        BIGINT  NOT NULL COMMENT 'The highest counter that it knew of, before its gap',
  PRIMARY KEY (counter_table, biz_tag)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
