#include "stores/postgresql/parts.h"

#include "sources/clock_floor.h"

namespace leafd::postgresql {
namespace {

// `held` locks the row and reads its latest version, which a plain read would not. It is empty
// unless the tag has exactly one row.
std::string change_row(const std::string& table, const StampTable& stamps, const RowChange& change,
                       const Layout& layout, OnLock on_lock) {
  constexpr std::string_view text = R"(WITH held AS (
      SELECT min(max_id)::numeric AS before
      FROM (SELECT max_id FROM {table} WHERE biz_tag = {tag} FOR NO KEY UPDATE{skip}) AS locked
      HAVING count(*) = 1
    ), changed AS (
      UPDATE {table} SET max_id = {counter}{touch} FROM held
      WHERE biz_tag = {tag} AND {condition} RETURNING max_id
    ){stamp}
    SELECT EXISTS (TABLE held) OR NOT EXISTS (SELECT FROM {table} WHERE biz_tag = {tag}),
      (TABLE held), (TABLE changed))";
  const std::string clock =
      fmt::format("{} - {}", unix_us_of("statement_timestamp()"), floor_epoch_us);
  std::string condition = with_values(change.condition, "held.before", clock);
  if (std::vector<std::string> none; change.is_reservation && change.stamp)
    condition += " AND held.before >= " + stamps.highest(change.tag, none);
  std::string stamp;
  if (change.stamp) {
    const std::string source =
        fmt::format("SELECT {} FROM {}",
                    stamps.values(change.tag, *change.stamp, change.is_reservation ? "max_id" : ""),
                    change.is_reservation ? "changed" : "held");
    stamp = fmt::format(", stamped AS ({})", stamps.merge(source));
  }
  return fmt::format(
      fmt::runtime(text), fmt::arg("table", table), fmt::arg("tag", literal(change.tag)),
      fmt::arg("skip", on_lock == OnLock::pass_over ? " SKIP LOCKED" : ""),
      fmt::arg("counter", with_values(change.counter, "held.before", clock)),
      fmt::arg("condition", condition), fmt::arg("touch", layout.touch), fmt::arg("stamp", stamp));
}

}  // namespace

std::vector<std::string> PostgresqlTable::change_rows(const SqlLink& link,
                                                      std::span<const RowChange> changes,
                                                      const Layout& layout, OnLock on_lock) const {
  return mapped(changes, [&](const RowChange& change) {
    return change_row(identifier(name()), stamps(link), change, layout, on_lock);
  });
}

std::string PostgresqlTable::insert_tag(const TagRow& row) const {
  return fmt::format(
      "INSERT INTO {0} (biz_tag, max_id, step) SELECT {1}, {2}, {3} WHERE NOT EXISTS (SELECT "
      "FROM {0} WHERE biz_tag = {1}) ON CONFLICT DO NOTHING",
      identifier(name()), literal(row.name), row.max_id, row.step);
}

}  // namespace leafd::postgresql
