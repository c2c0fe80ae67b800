// Takes serials from the counters of series, in the rows that serial_sql.h describes.

#include "base/random.h"
#include "stores/sql/serial_sql.h"

namespace leafd {
namespace {

// These return SQL.

std::string add_to_total(const SerialSql& sql, const serial::Order& order, std::string_view known,
                         std::int64_t token) {
  std::int64_t count = 0;
  for (const auto& [counter, draw] : order.draws) count += draw.count;
  const std::int64_t seen = order.basis.row().last;
  return fmt::format(
      "UPDATE leaf_serial SET last_serial = {} + {}, turns = turns + 1 WHERE turns = {} AND {} "
      "AND last_serial BETWEEN {} AND {} AND {}",
      sql.link->greatest("last_serial", std::to_string(serial::WideNumber::base)), count, token,
      sql.is_unchanged(order.name, order.basis), sql.link->greatest(std::to_string(seen), known),
      seen + order.headroom, sql.has_no_serials(order));
}

// What follows FROM, in a query that gives each of `rows` the last number of its counter.
std::string join_counters(const std::vector<std::string>& rows, std::string_view is_ours) {
  return fmt::format("({}) AS wanted LEFT JOIN leaf_serial AS kept ON kept.name = counter WHERE {}",
                     joined(rows, " UNION ALL "), is_ours);
}
constexpr std::string_view last_of_counter = "COALESCE(kept.last_serial, lowest)";

std::string insert_series_keys(const SerialSql& sql, const serial::Order& order,
                               std::string_view is_ours) {
  const auto rows = mapped(order.new_keys, [&](const serial::Order::NewKey& added) {
    const serial::SeriesPeriod counter{added.key.first, added.place.period};
    return fmt::format(
        "SELECT {} AS counter, {} AS lowest, {} AS series, {} AS new_key, {} AS place",
        sql.link->literal(counter_name(order.name, counter)), order.draws.at(counter).floor,
        sql.link->literal(name_of_keys(order.name, counter.first)),
        sql.link->literal(added.key.second), added.place.serial());
  });
  return fmt::format(
      "INSERT INTO leaf_serial_key (name, serial_number, serial_key, issued_ms) SELECT series, "
      "place + {} * {}, new_key, {} FROM {}",
      last_of_counter, serial::WideNumber::per_count, order.basis.unix_ms,
      join_counters(rows, is_ours));
}

std::string advance_counters(const SerialSql& sql, const serial::Order& order,
                             std::string_view is_ours) {
  const auto rows = mapped(order.draws, [&](const auto& entry) {
    return fmt::format("SELECT {} AS counter, {} AS lowest, {} AS taken",
                       sql.link->literal(counter_name(order.name, entry.first)), entry.second.floor,
                       entry.second.count);
  });
  // SQLite needs a WHERE to tell the upsert from a join.
  return sql.raise_rows(fmt::format(
      "SELECT {} FROM (SELECT counter, {} + taken AS reached FROM {}) AS advanced "
      "WHERE reached > 0",
      sql.new_row("counter", "reached"), last_of_counter, join_counters(rows, is_ours)));
}

}  // namespace

// The statement that locks the name's row leaves a random number there. The one that decides
// whether the order is met needs that number, and adds one to it, which all later statements
// need. So they do nothing if the server has dropped the transaction without a word, as Galera
// can.
Result<serial::SeriesRows> take_from_series(const SerialSql& sql, const serial::Order& order) {
  const std::string& name = order.name;
  const auto token = static_cast<std::int64_t>(secure_random() >> 2);
  const std::string is_ours =
      fmt::format("EXISTS (SELECT 1 FROM leaf_serial AS total WHERE total.{} AND total.turns = {})",
                  sql.is_named(name), token + 1);

  std::vector<std::string> writes = sql.take_turn(name, std::to_string(token));
  if (!order.draws.empty()) {
    const std::string known = sql.stamps.highest(name, writes);
    writes.push_back(add_to_total(sql, order, known, token));
    if (!order.new_keys.empty()) writes.push_back(insert_series_keys(sql, order, is_ours));
    writes.push_back(advance_counters(sql, order, is_ours));
    writes.push_back(sql.raise_stamp(name, "last_serial"));
  }
  const auto counters =
      mapped(order.draws, [&](const auto& draw) { return counter_name(name, draw.first); });
  // Another node may have given an unused name another format, in which the numbers then are.
  const std::string query =
      fmt::format("{} UNION ALL {}", sql.select_rows(sql.has_same_format(name, order.basis)),
                  order.keys.empty() ? sql.select_rows(sql.is_among(counters) + " AND " + is_ours)
                                     : sql.select_keys(name, order.keys));
  return to_series_rows(name, TRY(sql.link->transact(writes, query)));
}

}  // namespace leafd
