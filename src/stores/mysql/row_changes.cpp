#include "stores/mysql/row_changes.h"

#include <fmt/core.h>

#include "base/text.h"
#include "schemes/segment/clock_floor.h"

namespace leafd::mysql {

std::vector<std::string> change_rows(std::span<const RowChange> changes, const StampedTable& table,
                                     OnLock on_lock) {
  const std::string name = identifier(table.name);
  std::vector<std::string> statements{
      fmt::format("SET @clock = {} - {}", server_unix_us, floor_epoch_us)};
  // If a write on another member aborts a transaction between two statements of one round trip,
  // Galera reports no error, and the COMMIT succeeds. So on Galera, each statement commits by
  // itself.
  if (!table.server.is_galera) statements.emplace_back(begin_transaction);
  std::vector<std::string> renewals;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const auto& [tag, counter, condition, renewal] = changes[i];
    const std::string is_free = on_lock == OnLock::wait ? "TRUE" : fmt::format("@free{} = 1", i);
    if (on_lock == OnLock::pass_over) {
      // An UPDATE cannot skip a locked row, so a SELECT tries to lock it first. Servers that are
      // too old for SKIP LOCKED wait instead.
      statements.push_back(
          fmt::format("SELECT COUNT(*) INTO @free{} FROM {} WHERE biz_tag = {} FOR UPDATE /*!80001 "
                      "SKIP LOCKED */ /*M!100600 SKIP LOCKED */",
                      i, name, literal(tag)));
    }
    // LAST_INSERT_ID(max_id) saves the old value in the same statement that changes it, so the
    // reservation is atomic on MyISAM too.
    statements.push_back(fmt::format(
        "UPDATE {} SET max_id = {} + 0 * LAST_INSERT_ID(max_id) WHERE biz_tag = {} AND {} AND {}",
        name, counter, literal(tag), is_free, condition));
    statements.push_back(fmt::format("SELECT {}, ROW_COUNT(), LAST_INSERT_ID(), @clock", is_free));
    if (renewal) renewals.push_back(renew_stamp(tag, *renewal, table, is_free));
  }
  // Stamps are renewed after the counters. If the counter table has no transactions, a crash must
  // not leave a renewed stamp with a counter that was not lifted.
  statements.insert(statements.end(), renewals.begin(), renewals.end());
  statements.emplace_back(commit_transaction);
  return statements;
}

std::vector<Result<std::optional<ChangedRow>>> to_changed_rows(std::span<const RowChange> changes,
                                                               std::span<const Rows> answers) {
  std::vector<Result<std::optional<ChangedRow>>> outcomes;
  for (const Rows& answer : answers) {
    if (answer.empty()) continue;  // Each change has one statement that returns a row.
    const Row& row = answer.front();
    if (integer(row.at(0)) != 1) {
      outcomes.emplace_back(row_is_locked(changes[outcomes.size()].tag));
    } else if (integer(row.at(1)) == 1) {
      outcomes.emplace_back(std::optional(ChangedRow{integer(row.at(2)), integer(row.at(3))}));
    } else {
      // Unless exactly one row changed, LAST_INSERT_ID() is not the start of a range that we
      // reserved.
      outcomes.emplace_back();
    }
  }
  return outcomes;
}

}  // namespace leafd::mysql
