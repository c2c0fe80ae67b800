#pragma once

#include "stores/mysql/leaf_alloc_store.h"

namespace leafd::mysql {

// Creates the database and the tables of sql/ that are missing, and changes nothing that exists.
// It makes no table of counters beside one that looks like it, and fails if that is `in_use`.
Status create_schema(const MysqlUrl& url,
                     const CounterTable& in_use = leaf_alloc_table("leaf_alloc"));

// Adds the columns that a leaf_tag_option from an older leafd lacks.
Status add_option_columns(const MysqlUrl& url);

}  // namespace leafd::mysql
