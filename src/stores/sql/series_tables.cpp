#include "schemes/serial/series_tables.h"

#include "base/random.h"
#include "stores/sql/serial_tables.h"

namespace leafd {
namespace {

using serial::SeriesKey;
using serial::SeriesOrder;
using serial::SeriesPeriod;
using serial::SeriesRows;

// Keeps the counters and keys of series, in the rows that serial_sql.h describes.
class SqlSeriesTables final : public serial::SeriesTables {
 public:
  explicit SqlSeriesTables(const SerialSql& sql) : sql_(sql), link_(*sql.link) {}

  Result<SeriesRows> read(const std::string& name, const std::set<SeriesKey>& keys,
                          const std::set<SeriesPeriod>& counters) override {
    std::set<std::string> names;
    for (const SeriesPeriod& counter : counters)
      names.insert({counter_name(name, counter), row_name({name, counter.first})});
    std::string query = select_rows(is_among({names.begin(), names.end()}));
    if (!keys.empty()) query += " UNION ALL " + select_keys(name, keys);
    return SeriesRows(to_rows(name, TRY(link_.transact({}, query))));
  }

  Result<SeriesRows> read_all(const std::string& name) override {
    return SeriesRows(to_rows(name, TRY(link_.transact({}, select_rows(sql_.is_below(name))))));
  }

  // The statement that locks the name's row leaves a random number there. The one that decides
  // whether the order is met needs that number, and adds one to it, which all later statements
  // need. So they do nothing if the server has dropped the transaction without a word, as Galera
  // can.
  Result<Taken> take(const SeriesOrder& order) override {
    if (!sql_.is_same_server(order.basis)) return {};
    const std::string& name = order.name;
    const auto token = static_cast<std::int64_t>(secure_random() >> 2);
    const std::string is_ours = fmt::format(
        "EXISTS (SELECT 1 FROM leaf_serial AS total WHERE total.{} AND total.turns = {})",
        sql_.is_named(name), token + 1);

    std::vector<std::string> writes = sql_.take_turn(name, std::to_string(token));
    if (!order.draws.empty()) {
      const std::string known = sql_.stamps.highest(name, writes);
      writes.push_back(add_to_total(order, known, token));
      if (!order.new_keys.empty()) writes.push_back(insert_keys(order, is_ours));
      writes.push_back(advance_counters(order, is_ours));
      writes.push_back(sql_.raise_stamp(name, "last_serial"));
    }
    const auto counters =
        mapped(order.draws, [&](const auto& draw) { return counter_name(name, draw.first); });
    // Another node may have given an unused name another format, in which the numbers then are.
    const std::string query =
        fmt::format("{} UNION ALL {}", select_rows(sql_.has_same_format(name, order.basis)),
                    order.keys.empty() ? select_rows(is_among(counters) + " AND " + is_ours)
                                       : select_keys(name, order.keys));
    return to_rows(name, TRY(link_.transact(writes, query)));
  }

  Status raise(const std::string& name, const SeriesRows& rows) override {
    std::vector<std::string> values;
    const auto add = [&](const std::string& row, std::int64_t value) {
      values.push_back(fmt::format("({})", new_row(link_.literal(row), std::to_string(value))));
    };
    for (const auto& [counter, last] : rows.counters) add(counter_name(name, counter), last);
    for (const auto& [series, loss] : rows.resumed_after) add(row_name({name, series}), loss);
    return link_.write({raise_rows("VALUES " + joined(values))});
  }

 private:
  static std::string counter_name(const std::string& name, const SeriesPeriod& counter) {
    return row_name({name, counter.first, std::to_string(counter.second)});
  }

  // Each row has a name, a key or null, and a number.
  static Taken to_rows(const std::string& name, const Rows& rows) {
    Taken found;
    for (const Row& row : rows) {
      const std::string stored = row.at(0).value_or("");
      const std::optional<std::string>& key = row.at(1);
      const std::int64_t number = integer(row.at(2));
      const std::string below = stored == name ? "" : stored.substr(name.size() + 2);
      const auto [series, period] = cut(below, serial::row_separator);
      if (key) {
        found.serials[{below, *key}] = number;
      } else if (stored == name) {
        found.total = number;
      } else if (period.empty()) {
        found.resumed_after[std::string(series)] = number;
      } else {
        found.counters[{std::string(series), parse_integer(period).value_or(0)}] = number;
      }
    }
    return found;
  }

  // The remaining functions return SQL.

  std::string is_among(const std::vector<std::string>& names) const {
    return fmt::format("name IN ({})", link_.literals(names));
  }

  static std::string select_rows(std::string_view condition) {
    return fmt::format("SELECT name, NULL, last_serial FROM leaf_serial WHERE {}", condition);
  }

  template <typename Keys>
  std::string select_keys(const std::string& name, const Keys& keys) const {
    std::map<std::string, std::vector<std::string>> by_series;
    for (const auto& [series, key] : keys) by_series[series].push_back(key);
    const auto conditions = mapped(by_series, [&](const auto& entry) {
      return fmt::format("({} AND serial_key IN ({}))",
                         sql_.is_named(name_of_keys(name, entry.first)),
                         link_.literals(entry.second));
    });
    return "SELECT name, serial_key, serial_number FROM leaf_serial_key WHERE " +
           joined(conditions, " OR ");
  }

  std::string add_to_total(const SeriesOrder& order, std::string_view known,
                           std::int64_t token) const {
    std::int64_t count = 0;
    for (const auto& [counter, draw] : order.draws) count += draw.count;
    const std::int64_t seen = order.basis.counter.value_or(serial::CounterRow()).last;
    const auto new_keys = mapped(order.new_keys, &SeriesOrder::NewKey::key);
    return fmt::format(
        "UPDATE leaf_serial SET last_serial = {} + {}, turns = turns + 1 WHERE turns = {} AND {} "
        "AND last_serial BETWEEN {} AND {}{}",
        link_.greatest("last_serial", std::to_string(serial::WideNumber::base)), count, token,
        sql_.is_unchanged(order.name, order.basis), link_.greatest(std::to_string(seen), known),
        seen + order.headroom,
        new_keys.empty() ? ""
                         : fmt::format(" AND NOT EXISTS ({})", select_keys(order.name, new_keys)));
  }

  // What follows FROM, in a query that gives each of `rows` the last number of its counter.
  static std::string with_counters(const std::vector<std::string>& rows, std::string_view is_ours) {
    return fmt::format(
        "({}) AS wanted LEFT JOIN leaf_serial AS kept ON kept.name = counter WHERE {}",
        joined(rows, " UNION ALL "), is_ours);
  }
  static constexpr std::string_view last_number = "COALESCE(kept.last_serial, lowest)";

  std::string insert_keys(const SeriesOrder& order, std::string_view is_ours) const {
    const auto rows = mapped(order.new_keys, [&](const SeriesOrder::NewKey& added) {
      const SeriesPeriod counter{added.key.first, added.place.period};
      return fmt::format(
          "SELECT {} AS counter, {} AS lowest, {} AS series, {} AS new_key, {} AS place",
          link_.literal(counter_name(order.name, counter)), order.draws.at(counter).floor,
          link_.literal(name_of_keys(order.name, counter.first)), link_.literal(added.key.second),
          added.place.serial());
    });
    return fmt::format(
        "INSERT INTO leaf_serial_key (name, serial_number, serial_key, issued_ms) SELECT series, "
        "place + {} * {}, new_key, {} FROM {}",
        last_number, serial::WideNumber::per_count, order.basis.unix_ms,
        with_counters(rows, is_ours));
  }

  std::string advance_counters(const SeriesOrder& order, std::string_view is_ours) const {
    const auto rows = mapped(order.draws, [&](const auto& entry) {
      return fmt::format("SELECT {} AS counter, {} AS lowest, {} AS taken",
                         link_.literal(counter_name(order.name, entry.first)), entry.second.floor,
                         entry.second.count);
    });
    // SQLite needs a WHERE to tell the upsert from a join.
    return raise_rows(
        fmt::format("SELECT {} FROM (SELECT counter, {} + taken AS reached FROM {}) AS advanced "
                    "WHERE reached > 0",
                    new_row("counter", "reached"), last_number, with_counters(rows, is_ours)));
  }

  std::string new_row(std::string_view name, std::string_view value) const {
    return fmt::format("{}, {}, {}, {}, 0, 0, 0, -1, 0", name, many_counters_version,
                       link_.literal(""), value);
  }

  std::string raise_rows(std::string_view source) const {
    return link_.insert_or_update(fmt::format("{} {}", serial_columns, source), "name",
                                  "last_serial = " + link_.greatest("leaf_serial.last_serial",
                                                                    link_.proposed("last_serial")));
  }

  const SerialSql& sql_;
  SqlLink& link_;
};

}  // namespace

std::unique_ptr<serial::SeriesTables> open_series_tables(const SerialSql& sql) {
  return std::make_unique<SqlSeriesTables>(sql);
}

}  // namespace leafd
