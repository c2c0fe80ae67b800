#include "stores/mysql/stamps.h"

#include <fmt/format.h>

namespace leafd::mysql {
namespace {

constexpr std::int64_t stamp_version = 1;
constexpr const char* stamp_columns =
    "counter_table, biz_tag, format_version, origin, cluster_member, table_created, after_loss, "
    "covered, renewal";

std::string stamp_values(const std::string& tag, const Stamp& stamp, const StampedTable& table) {
  return fmt::format("{}, {}, {}, {}, {}, {}, {}, {}, {}", literal(table.name), literal(tag),
                     stamp_version, table.server.origin, table.server.member, table.created,
                     stamp.after_loss, stamp.covered, stamp.renewal);
}

}  // namespace

std::string select_stamps(const std::string& table_name) {
  return "SELECT biz_tag, format_version, origin, cluster_member, table_created, after_loss, "
         "covered, renewal FROM leaf_alloc_stamp WHERE counter_table = " +
         literal(table_name);
}

Result<Stamp> to_stamp(const Row& row, const StampedTable& table) {
  if (integer(row.at(1)) > stamp_version) {
    return Error{ErrorCode::unknown_format,
                 "a newer leafd has written leaf_alloc_stamp; upgrade this one"};
  }
  Stamp stamp{.match = Stamp::Match::current,
              .after_loss = integer(row.at(5)) != 0,
              .renewal = integer(row.at(7)),
              .covered = integer(row.at(6))};
  if (integer(row.at(2)) != table.server.origin) {
    stamp.match = Stamp::Match::other_server;
  } else if (integer(row.at(3)) != table.server.member) {
    // Each member created its copy of the table at a different time, so the times cannot be
    // compared.
    stamp.match = Stamp::Match::other_member;
  } else if (integer(row.at(4)) != table.created) {
    stamp.match = Stamp::Match::other_table;
  }
  return stamp;
}

std::vector<std::string> write_first_stamps(std::span<const TagRow> rows,
                                            const StampedTable& table) {
  std::vector<std::string> new_rows;
  std::vector<std::string> taken_over;
  for (const TagRow& row : rows) {
    if (row.stamp.match == Stamp::Match::missing)
      new_rows.push_back(stamp_values(row.name, {}, table));
    if (row.stamp.match == Stamp::Match::other_member) taken_over.push_back(row.name);
  }
  std::vector<std::string> statements;
  if (!new_rows.empty()) {
    statements.push_back(fmt::format("INSERT IGNORE INTO leaf_alloc_stamp ({}) VALUES ({})",
                                     stamp_columns, fmt::join(new_rows, "), (")));
  }
  if (!taken_over.empty()) {
    statements.push_back(fmt::format(
        "UPDATE leaf_alloc_stamp SET cluster_member = {0}, table_created = {1} WHERE "
        "counter_table = {2} AND biz_tag IN ({3}) AND origin = {4} AND cluster_member <> {0}",
        table.server.member, table.created, literal(table.name), literals(taken_over),
        table.server.origin));
  }
  return statements;
}

std::string renew_stamp(const std::string& tag, const Lift::Renewal& renewal,
                        const StampedTable& table, std::string_view condition) {
  std::vector<std::string> changes;
  // `renewal` is assigned last, because the other assignments must test its old value.
  for (const char* column :
       {"origin", "cluster_member", "table_created", "after_loss", "covered", "renewal"}) {
    changes.push_back(
        fmt::format("{0} = IF(renewal = {1}, VALUES({0}), {0})", column, renewal.replaces));
  }
  return fmt::format(
      "INSERT INTO leaf_alloc_stamp ({}) SELECT {} FROM DUAL WHERE {} ON DUPLICATE KEY UPDATE {}",
      stamp_columns, stamp_values(tag, renewal.stamp, table), condition, fmt::join(changes, ", "));
}

}  // namespace leafd::mysql
