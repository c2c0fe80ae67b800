#include "stores/mysql/parts.h"

#include "sources/clock_floor.h"

namespace leafd::mysql {
namespace {

// Appends the statements for one change, and the query for its stamp.
void add_change(const std::string& table, const StampTable& stamps, const RowChange& change,
                OnLock on_lock, std::vector<std::string>& statements,
                std::vector<std::string>& stamp_rows) {
  const std::string locked = fmt::format("@locked{}", stamp_rows.size());
  const std::string after = fmt::format("@after{}", stamp_rows.size());
  const std::string has_lock = on_lock == OnLock::wait ? "TRUE" : locked + " = 1";
  if (on_lock == OnLock::pass_over) {
    // An UPDATE cannot skip a locked row, so a SELECT tries to lock it first. Servers that are
    // too old for SKIP LOCKED wait instead.
    statements.push_back(
        fmt::format("SELECT COUNT(*) INTO {} FROM {} WHERE biz_tag = {} FOR UPDATE /*!80001 "
                    "SKIP LOCKED */ /*M!100600 SKIP LOCKED */",
                    locked, table, literal(change.tag)));
  }
  std::string condition = with_values(change.condition, "max_id", "@clock");
  if (change.is_reservation && change.stamp)
    condition += " AND max_id >= " + stamps.highest(change.tag, statements);
  // LAST_INSERT_ID(max_id) saves the old value in the same statement that changes it, so the
  // reservation is atomic on MyISAM too. Unless exactly one row changed, it is not ours.
  statements.push_back(fmt::format(
      "UPDATE {} SET max_id = {} + 0 * LAST_INSERT_ID(max_id) WHERE biz_tag = {} AND {} AND {}",
      table, with_values(change.counter, "max_id", "@clock"), literal(change.tag), has_lock,
      condition));
  // This returns whether the row could be locked, the old max_id, and the new one or NULL.
  statements.push_back(
      fmt::format("SELECT {}, LAST_INSERT_ID(), {} := IF(ROW_COUNT() = 1, {}, NULL)", has_lock,
                  after, with_values(change.counter, "LAST_INSERT_ID()", "@clock")));
  if (!change.stamp) return;
  stamp_rows.push_back(
      fmt::format("SELECT {} FROM DUAL WHERE {}",
                  stamps.values(change.tag, *change.stamp, change.is_reservation ? after : ""),
                  change.is_reservation ? after + " IS NOT NULL" : has_lock));
}

}  // namespace

// With the usual settings, it reserves 1000 IDs in this one round trip:
//
//   START TRANSACTION;
//   SELECT COALESCE(MAX(highest), 0) FROM leaf_stamp WHERE ... INTO @leafd_value;
//   UPDATE leaf_alloc SET max_id = max_id + 1000 + 0 * LAST_INSERT_ID(max_id)
//     WHERE biz_tag = ... AND max_id >= @leafd_value;
//   SELECT TRUE, LAST_INSERT_ID(), @after0 := IF(ROW_COUNT() = 1, LAST_INSERT_ID() + 1000, NULL);
//   INSERT INTO leaf_stamp ... ON DUPLICATE KEY UPDATE ...;
//   COMMIT
std::vector<std::string> MysqlTable::change_rows(const SqlLink& link,
                                                 std::span<const RowChange> changes,
                                                 const Layout& /*layout*/, OnLock on_lock) const {
  std::vector<std::string> statements;
  const auto uses_clock = [](const RowChange& change) {
    return change.counter.find("{clock}") != std::string::npos;
  };
  if (std::ranges::any_of(changes, uses_clock))
    statements.push_back(fmt::format("SET @clock = {} - {}", server_unix_us, floor_epoch_us));
  // If a write on another member aborts a transaction between two statements of one round trip,
  // Galera reports no error, and the COMMIT succeeds. So on Galera, each statement commits by
  // itself.
  if (!link.server().is_galera) statements.emplace_back(begin_transaction);
  std::vector<std::string> stamp_rows;
  for (const RowChange& change : changes)
    add_change(identifier(name()), stamps(link), change, on_lock, statements, stamp_rows);
  // The stamps come last. If the counter table has no transactions, a crash must not leave a
  // stamp that says that the counter was lifted.
  if (!stamp_rows.empty())
    statements.push_back(stamps(link).merge(joined(stamp_rows, " UNION ALL ")));
  statements.emplace_back(commit_transaction);
  return statements;
}

std::string MysqlTable::insert_tag(const TagRow& row) const {
  return fmt::format(
      "INSERT INTO {} (biz_tag, max_id, step) VALUES ({}, {}, {}) ON DUPLICATE KEY UPDATE step = "
      "step",
      identifier(name()), literal(row.name), row.max_id, row.step);
}

}  // namespace leafd::mysql
