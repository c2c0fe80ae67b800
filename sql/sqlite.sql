-- The embedded store, format version 1. leafd runs this script on a database file that has no
-- version yet. It runs leaf_layout.sql and leaf_worker.sql on every database file.
CREATE TABLE IF NOT EXISTS leaf_alloc (
  biz_tag     VARCHAR(128) NOT NULL PRIMARY KEY COLLATE NOCASE,
  max_id      BIGINT       NOT NULL DEFAULT 1,
  step        INT          NOT NULL,
  description VARCHAR(256) NULL,
  update_time TIMESTAMP    NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE IF NOT EXISTS leaf_tag_option (
  biz_tag      VARCHAR(128) NOT NULL PRIMARY KEY,
  max_step     INT          NULL,
  strict_order BOOLEAN      NULL,
  id_limit     BIGINT       NULL,
  clock_floor  BOOLEAN      NULL,
  safety_gap   BIGINT       NULL
);

INSERT OR IGNORE INTO leaf_alloc (biz_tag, step, description)
VALUES ('leaf-segment-test', 1000, 'A tag to try');

PRAGMA user_version = 1;
