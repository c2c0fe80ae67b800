#pragma once

#include "stores/mysql/stamps.h"

// Changes the rows of several tags in one round trip, and as a rule in one transaction, so that no
// lock is held while a reply travels.
namespace leafd::mysql {

struct RowChange {
  std::string tag;
  // The new max_id, as SQL. It may use @clock, which is the server's clock as floor_time() has it.
  std::string counter;
  std::string condition;
  std::optional<Lift::Renewal> renewal{};
};

// What to do about a row that another transaction has locked.
enum class OnLock { wait, pass_over };

std::vector<std::string> change_rows(std::span<const RowChange> changes, const StampedTable& table,
                                     OnLock on_lock);

struct ChangedRow {
  std::int64_t before = 0;  // Its max_id.
  std::int64_t clock = 0;
};

// Reads the answers to those statements. A change gets nothing if its condition did not hold.
std::vector<Result<std::optional<ChangedRow>>> to_changed_rows(std::span<const RowChange> changes,
                                                               std::span<const Rows> answers);

}  // namespace leafd::mysql
