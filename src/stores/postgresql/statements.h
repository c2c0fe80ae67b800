#pragma once

#include "stores/postgresql/catalog.h"
#include "stores/sql/row_locks.h"
#include "stores/sql/stamp.h"

// Builds the statements that read and change tags, and parses their results.
namespace leafd::postgresql {

// The counter table, as it was when its tags were last read.
struct CounterTable {
  StampedTable copy;
  Layout layout;
};

// Selects the tags that meet an SQL condition, with their options and stamps, in one snapshot.
std::string select_tags(const CounterTable& table, std::string_view condition);
Result<std::vector<TagRow>> to_tags(const Rows& rows, const CounterTable& table);

struct RowChange {
  std::string tag;
  // These two are SQL, in which `held.before` is the present max_id.
  std::string counter;    // The new max_id.
  std::string condition;  // The row changes only if this is true.
  std::optional<Lift::Renewal> renewal{};
};

std::string change_row(const CounterTable& table, const RowChange& change, OnLock on_lock);
// Returns the IDs that the counter has moved over, or nothing if the row has not changed.
Result<std::optional<Range>> to_range(const Rows& rows, const RowChange& change);

// Stamps the tags, except those that another node has stamped in the meantime.
std::string write_first_stamps(const CounterTable& table, std::vector<std::string> tags);

}  // namespace leafd::postgresql
