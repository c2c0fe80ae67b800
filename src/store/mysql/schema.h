#pragma once

#include "store/mysql/catalog.h"

namespace leafd::mysql {

// Creates the database, and the tables and columns of sql/ that are missing. It changes no row.
// A table of counters is left out where another one looks like it.
Status create_schema(const MysqlUrl& url, const std::string& leaf_alloc_name = "leaf_alloc");

}  // namespace leafd::mysql
