#pragma once

#include "stores/mysql/role.h"

// The statements for the table leaf_alloc_stamp, and the meaning of its rows. docs/guarantees.md
// says what a stamp is for.
namespace leafd::mysql {

// One incarnation of a table of counters, as a stamp names it.
struct StampedTable {
  std::string name;
  ServerIdentity server;
  std::int64_t created = 0;
};

// The first column is the tag. A condition may follow, after an AND.
std::string select_stamps(const std::string& table_name);
Result<Stamp> to_stamp(const Row& row, const StampedTable& table);

// For rows whose stamps are unwritten. They leave a stamp alone that another node has written.
std::vector<std::string> write_first_stamps(std::span<const TagRow> rows,
                                            const StampedTable& table);

// It does nothing unless the SQL expression `condition` holds.
std::string renew_stamp(const std::string& tag, const Lift::Renewal& renewal,
                        const StampedTable& table, std::string_view condition);

}  // namespace leafd::mysql
