#pragma once

#include "stores/sql/serial_sql.h"

namespace leafd {

serial::TablesPointer open_serial_tables(SqlLinkPointer link, const std::string& guarded_table);

// `sql` must outlive the result.
std::unique_ptr<serial::SeriesTables> open_series_tables(const SerialSql& sql);

}  // namespace leafd
