#pragma once

#include "stores/mysql/stamps.h"
#include "stores/sql/row_locks.h"

// Builds the statements that change the rows of several tags in one round trip, so that no lock is
// held while a reply crosses the network. Except on Galera, they form one transaction.
namespace leafd::mysql {

struct RowChange {
  std::string tag;
  // An SQL expression for the new max_id. It may use @clock, which is the server's clock converted
  // as by floor_time().
  std::string counter;
  std::string condition;  // The row changes only if this SQL expression is true.
  std::optional<Lift::Renewal> renewal{};
};

std::vector<std::string> change_rows(std::span<const RowChange> changes, const StampedTable& table,
                                     OnLock on_lock);

struct ChangedRow {
  std::int64_t before = 0;  // The row's max_id before the change.
  std::int64_t clock = 0;   // The value of @clock.
};

// Parses the results of the statements from change_rows(). The outcome of a change is nullopt if
// its condition was false, and the error row_locked if its row was skipped.
std::vector<Result<std::optional<ChangedRow>>> to_changed_rows(std::span<const RowChange> changes,
                                                               std::span<const Rows> answers);

}  // namespace leafd::mysql
