-- For serial numbers, and written only by leafd. It has one row for each name in serial.formats.
-- leaf_serial_key.sql explains how a serial is stored as a number.
--
-- A name with a counter for each series and period has format_version 2. Its `last_serial` is then 10^18
-- plus the serials issued, `origin` is its last serial from version 1, and `cluster_member` counts the
-- serials that a restore has lost. Rows whose name starts with CHAR(31) hold the counters.
CREATE TABLE IF NOT EXISTS leaf_serial (
  name           VARBINARY(1020) NOT NULL,
  format_version INT             NOT NULL,
  format         VARBINARY(255)  NOT NULL COMMENT 'The store and the format that the name is used with',
  last_serial    BIGINT NOT NULL COMMENT 'The highest serial, unless leaf_serial_key has a higher one',
  origin         BIGINT NOT NULL COMMENT 'In version 1, this and the next two are 0, unless leafd 0.2.0 wrote them',
  cluster_member BIGINT NOT NULL,
  table_created  BIGINT NOT NULL,
  lost_in        BIGINT NOT NULL COMMENT 'The latest period that may have lost serials, or -1',
  turns          BIGINT NOT NULL COMMENT 'It changes when the name is bound to its format, and with each commit of keys or series',
  PRIMARY KEY (name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
