-- The record of keyed serial numbers: one row for each that was issued. Both keys are needed for
-- serials to be unique.
--
-- `name` is the format's name. For a series it is CONCAT(CHAR(31), name, CHAR(31), series).
--
-- With only a prefix and a width, `serial_number` is period * 10^width + counter, such as 20270412.
-- Otherwise it is 10^18 + period * 10^14 + counter * 10^5 + day, where `day` is that of the document
-- if the text shows more of the date than the period, and else 0. A year's period is its number,
-- `never` is 0, and months, days and seconds count from 0 at the start of 1970.
CREATE TABLE IF NOT EXISTS leaf_serial_key (
  name          VARBINARY(1020) NOT NULL,
  serial_number BIGINT          NOT NULL,
  serial_key    VARBINARY(1020) NOT NULL,
  issued_ms     BIGINT          NOT NULL COMMENT 'In Unix milliseconds',
  PRIMARY KEY (name, serial_number),
  UNIQUE KEY (name, serial_key)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;
