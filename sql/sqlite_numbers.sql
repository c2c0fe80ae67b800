-- The tables of codes and serial numbers in a SQLite file. leafd adds them when it opens the file.
-- The files of the same names for MySQL explain the columns.
CREATE TABLE IF NOT EXISTS leaf_code (
  biz_tag        TEXT    NOT NULL PRIMARY KEY,
  format_version INTEGER NOT NULL,
  fingerprint    TEXT    NOT NULL
);

CREATE TABLE IF NOT EXISTS leaf_serial (
  name           TEXT    NOT NULL PRIMARY KEY,
  format_version INTEGER NOT NULL,
  format         TEXT    NOT NULL,
  last_serial    INTEGER NOT NULL,
  origin         INTEGER NOT NULL,
  cluster_member INTEGER NOT NULL,
  table_created  INTEGER NOT NULL,
  lost_in        INTEGER NOT NULL,
  turns          INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS leaf_serial_key (
  name          TEXT    NOT NULL,
  serial_number INTEGER NOT NULL,
  serial_key    TEXT    NOT NULL,
  issued_ms     INTEGER NOT NULL,
  PRIMARY KEY (name, serial_number),
  UNIQUE (name, serial_key)
) WITHOUT ROWID;
