-- Optional. Per-tag overrides of the segment.* settings. NULL means that the node's setting applies.
CREATE TABLE IF NOT EXISTS leaf_tag_option (
  biz_tag      VARCHAR(255) COLLATE utf8mb4_bin NOT NULL,
  max_step     INT          NULL COMMENT 'Ceiling of the range size; equal to step pins it',
  strict_order BOOLEAN      NULL COMMENT 'IDs rise across nodes, at a round trip per request',
  id_limit     BIGINT       NULL COMMENT 'The highest ID allowed',
  clock_floor  BOOLEAN      NULL COMMENT 'IDs follow the clock, and so survive any restore',
  safety_gap   BIGINT       NULL COMMENT 'How many IDs to skip when reservations may be lost',
  PRIMARY KEY (biz_tag)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
