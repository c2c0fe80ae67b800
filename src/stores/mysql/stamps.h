#pragma once

#include "stores/mysql/role.h"

// Builds the statements for the table leaf_alloc_stamp, and parses its rows. docs/guarantees.md
// explains what a stamp is for.
namespace leafd::mysql {

// Identifies one copy of a counter table in the way that a stamp does: by its name, its server and
// its creation time.
struct StampedTable {
  std::string name;
  ServerIdentity server;
  std::int64_t created = 0;
};

// Returns a SELECT whose first column is the tag. The caller may append " AND <condition>".
std::string select_stamps(const std::string& table_name);
// Parses one of its rows, and compares the stamp with `table`.
Result<Stamp> to_stamp(const Row& row, const StampedTable& table);

// Returns the statements that stamp the rows for which Stamp::is_unwritten() is true. They do not
// overwrite a stamp that another node has written for this table in the meantime.
std::vector<std::string> write_first_stamps(std::span<const TagRow> rows,
                                            const StampedTable& table);

// Returns the statement that renews a stamp. It has no effect unless the SQL expression `condition`
// is true.
std::string renew_stamp(const std::string& tag, const Lift::Renewal& renewal,
                        const StampedTable& table, std::string_view condition);

}  // namespace leafd::mysql
