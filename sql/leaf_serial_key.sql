-- The record of keyed serial numbers: one row for each that was issued. Both keys are needed for
-- serials to be unique.
CREATE TABLE IF NOT EXISTS leaf_serial_key (
  name          VARBINARY(1020) NOT NULL,
  serial_number BIGINT          NOT NULL,
  serial_key    VARBINARY(1020) NOT NULL,
  issued_ms     BIGINT          NOT NULL COMMENT 'In Unix milliseconds',
  PRIMARY KEY (name, serial_number),
  UNIQUE KEY (name, serial_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
