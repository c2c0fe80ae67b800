#pragma once

#include "stores/mysql/connection.h"
#include "stores/sql/stamp.h"

// Builds the statements for the table leaf_alloc_stamp.
namespace leafd::mysql {

// Returns a SELECT of the tag and `stamp_columns`. The caller may append " AND <condition>".
std::string select_stamps(const std::string& table_name);

// Returns the statements that stamp the rows for which Stamp::is_unwritten() is true. They do not
// overwrite a stamp that another node has written for this table in the meantime.
std::vector<std::string> write_first_stamps(std::span<const TagRow> rows,
                                            const StampedTable& table);

// Returns the statement that renews a stamp. It has no effect unless the SQL expression `condition`
// is true.
std::string renew_stamp(const std::string& tag, const Lift::Renewal& renewal,
                        const StampedTable& table, std::string_view condition);

}  // namespace leafd::mysql
