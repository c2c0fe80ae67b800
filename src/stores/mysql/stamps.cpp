#include "stores/mysql/stamps.h"

#include <fmt/format.h>

namespace leafd::mysql {
namespace {

const std::string stamp_table =
    fmt::format("leaf_alloc_stamp (counter_table, biz_tag, {})", stamp_columns);

std::string stamp_row(const std::string& tag, const Stamp& stamp, const StampedTable& table) {
  return fmt::format("{}, {}, {}", literal(table.name), literal(tag), stamp_values(stamp, table));
}

}  // namespace

std::string select_stamps(const std::string& table_name) {
  return fmt::format("SELECT biz_tag, {} FROM leaf_alloc_stamp WHERE counter_table = {}",
                     stamp_columns, literal(table_name));
}

std::vector<std::string> write_first_stamps(std::span<const TagRow> rows,
                                            const StampedTable& table) {
  std::vector<std::string> new_rows;
  std::vector<std::string> taken_over;
  for (const TagRow& row : rows) {
    if (row.stamp.match == Stamp::Match::missing)
      new_rows.push_back(stamp_row(row.name, {}, table));
    if (row.stamp.match == Stamp::Match::other_member) taken_over.push_back(row.name);
  }
  std::vector<std::string> statements;
  if (!new_rows.empty()) {
    statements.push_back(
        fmt::format("INSERT IGNORE INTO {} VALUES ({})", stamp_table, fmt::join(new_rows, "), (")));
  }
  if (!taken_over.empty()) {
    statements.push_back(fmt::format(
        "UPDATE leaf_alloc_stamp SET cluster_member = {0}, table_created = {1} WHERE counter_table "
        "= {2} AND biz_tag IN ({3}) AND origin = {4} AND cluster_member <> {0}",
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
  return fmt::format("INSERT INTO {} SELECT {} FROM DUAL WHERE {} ON DUPLICATE KEY UPDATE {}",
                     stamp_table, stamp_row(tag, renewal.stamp, table), condition,
                     fmt::join(changes, ", "));
}

}  // namespace leafd::mysql
