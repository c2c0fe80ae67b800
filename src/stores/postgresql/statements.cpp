#include "stores/postgresql/statements.h"

namespace leafd::postgresql {
namespace {

std::string stamp_row(const CounterTable& table, const std::string& tag, const Stamp& stamp) {
  return fmt::format("{}, {}, {}", literal(table.copy.name), literal(tag),
                     stamp_values(stamp, table.copy));
}

// A further part of the WITH in change_row().
std::string renew_stamp(const CounterTable& table, const std::string& tag,
                        const Lift::Renewal& renewal) {
  constexpr std::string_view text = R"(, renewed AS (
      INSERT INTO leaf_alloc_stamp (counter_table, biz_tag, {0}) SELECT {1} FROM held
      ON CONFLICT (counter_table, biz_tag) DO UPDATE SET ({0}) = ({2})
      WHERE leaf_alloc_stamp.renewal = {3}))";
  return fmt::format(text, stamp_columns, stamp_row(table, tag, renewal.stamp),
                     stamp_values(renewal.stamp, table.copy), renewal.replaces);
}

}  // namespace

std::string select_tags(const CounterTable& table, std::string_view condition) {
  const Layout& layout = table.layout;
  const std::string updated =
      layout.has_update_time ? unix_us_of("min(update_time)::timestamptz") + " / 1000000" : "NULL";
  std::string joins;
  if (layout.has_options) joins += " LEFT JOIN leaf_tag_option AS own ON own.biz_tag = name";
  if (layout.has_stamps) {
    joins += " LEFT JOIN leaf_alloc_stamp AS stamp ON stamp.biz_tag = name AND counter_table = " +
             literal(table.copy.name);
  }
  constexpr std::string_view text = R"(SELECT tag.*, {}, {} FROM (
      SELECT biz_tag::text AS name, min(max_id), min(step), {}, count(*)
      FROM {} WHERE {} GROUP BY biz_tag) AS tag{} ORDER BY name)";
  return fmt::format(text,
                     layout.has_options
                         ? "max_step, strict_order, id_limit, clock_floor, safety_gap"
                         : "NULL, NULL, NULL, NULL, NULL",
                     layout.has_stamps ? stamp_columns : "NULL", updated,
                     identifier(table.copy.name), condition, joins);
}

Result<std::vector<TagRow>> to_tags(const Rows& rows, const CounterTable& table) {
  constexpr std::size_t first_option = 5;
  constexpr std::size_t first_of_stamp = 10;
  std::vector<TagRow> tags;
  tags.reserve(rows.size());
  for (const Row& row : rows) {
    TagRow& tag = tags.emplace_back(to_tag_row(row));
    tag.options = to_options(std::span(row).subspan(first_option));
    if (table.layout.has_stamps) tag.stamp.match = Stamp::Match::missing;
    if (row.at(first_of_stamp))
      tag.stamp = TRY(to_stamp(std::span(row).subspan(first_of_stamp), table.copy));
  }
  return tags;
}

// `held` locks the row and reads its latest version, which a plain read would not. It is empty
// unless the tag has exactly one row. The result says whether a row exists that could not be held,
// and gives max_id before and after.
std::string change_row(const CounterTable& table, const RowChange& change, OnLock on_lock) {
  constexpr std::string_view text = R"(WITH held AS (
      SELECT min(max_id)::bigint AS before
      FROM (SELECT max_id FROM {table} WHERE biz_tag = {tag} FOR NO KEY UPDATE{skip}) AS locked
      HAVING count(*) = 1
    ), changed AS (
      UPDATE {table} SET max_id = {counter}{touch} FROM held
      WHERE biz_tag = {tag} AND {condition} RETURNING max_id
    ){renew}
    SELECT NOT EXISTS (TABLE held) AND EXISTS (SELECT FROM {table} WHERE biz_tag = {tag}),
      (TABLE held), (TABLE changed))";
  return fmt::format(
      fmt::runtime(text), fmt::arg("table", identifier(table.copy.name)),
      fmt::arg("tag", literal(change.tag)),
      fmt::arg("skip", on_lock == OnLock::pass_over ? " SKIP LOCKED" : ""),
      fmt::arg("counter", change.counter), fmt::arg("condition", change.condition),
      fmt::arg("touch", table.layout.has_update_time ? ", update_time = now()" : ""),
      fmt::arg("renew", change.renewal ? renew_stamp(table, change.tag, *change.renewal) : ""));
}

Result<std::optional<Range>> to_range(const Rows& rows, const RowChange& change) {
  const Row& row = rows.at(0);
  if (row.at(0) == "1") return row_is_locked(change.tag);
  const std::int64_t before = integer(row.at(1));
  const std::int64_t after = integer(row.at(2));
  return before >= 0 && after > before ? std::optional(Range{before, after - before})
                                       : std::nullopt;
}

std::string write_first_stamps(const CounterTable& table, std::vector<std::string> tags) {
  std::ranges::sort(tags);  // Nodes that all insert in one order cannot deadlock.
  std::vector<std::string> rows;
  rows.reserve(tags.size());
  for (const std::string& tag : tags) rows.push_back(stamp_row(table, tag, {}));
  constexpr std::string_view text = R"(INSERT INTO leaf_alloc_stamp (counter_table, biz_tag, {})
      VALUES ({}) ON CONFLICT (counter_table, biz_tag) DO NOTHING)";
  return fmt::format(text, stamp_columns, fmt::join(rows, "), ("));
}

}  // namespace leafd::postgresql
