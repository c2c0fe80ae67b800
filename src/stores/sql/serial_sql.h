#pragma once

#include "schemes/serial/tables.h"
#include "stores/sql/stamp_table.h"

// What the statements for the tables leaf_serial and leaf_serial_key have in common.
//
// A name has its own row in leaf_serial. All other rows have a name that starts with the character
// U+001F, which is written | here, and which the name of a serial in the database cannot have:
//
//   |                      `turns` rises whenever a name is bound to its format
//   |NAME                  `format` holds the format's adjustments
//   |NAME|SERIES           `last_serial` names the loss after which the series was resumed
//   |NAME|SERIES|PERIOD    `last_serial` is the last number of that counter
//
// The keys of a series are under |NAME|SERIES in leaf_serial_key, and those without one under NAME.
namespace leafd {

inline const TableNames serial_tables{"leaf_serial", "leaf_serial_key"};

// The columns of leaf_serial, and the version of a row that leafd 0.2.0 must not use.
inline constexpr std::string_view serial_columns =
    "leaf_serial (name, format_version, format, last_serial, origin, cluster_member, "
    "table_created, "
    "lost_in, turns)";
inline constexpr std::int64_t many_counters_version = 2;

inline std::string row_name(std::initializer_list<std::string_view> parts) {
  return fmt::format("{0}{1}", serial::row_separator,
                     fmt::join(parts, {&serial::row_separator, 1}));
}

inline std::string name_of_keys(const std::string& name, const std::string& series) {
  return series.empty() ? name : row_name({name, series});
}

inline std::string counter_name(const std::string& name, const serial::SeriesPeriod& counter) {
  return row_name({name, counter.first, std::to_string(counter.second)});
}

// Parses the rows of select_rows() and select_keys(): a name, a key or null, and a number.
inline serial::SeriesRows to_series_rows(const std::string& name, const Rows& rows) {
  serial::SeriesRows found;
  for (const Row& row : rows) {
    const std::string stored = row.at(0).value_or("");
    const std::optional<std::string>& key = row.at(1);
    const std::int64_t number = integer(row.at(2));
    const std::string below = stored == name ? "" : stored.substr(name.size() + 2);
    const auto [series, period] = cut(below, serial::row_separator);
    if (key) {
      found.serials[{below, *key}] = number;
    } else if (stored == name) {
      found.last = number;
    } else if (period.empty()) {
      found.resumed_after[std::string(series)] = number;
    } else {
      found.counters[{std::string(series), parse_integer(period).value_or(0)}] = number;
    }
  }
  return found;
}

// These return SQL. A `name` that is a string_view is SQL too.

// Keyed serials do not advance the column of a name with one counter, so the highest may be in
// either table. This is an expression for it, in a query of leaf_serial. After a restore, an
// operator may have put back keys with wide numbers. Only serials by the second get that high
// themselves.
inline std::string last_serial_of(const SqlLink& link, std::string_view name) {
  const auto with_keys_up_to = [&](std::int64_t limit) {
    return link.greatest(
        "last_serial", fmt::format("COALESCE((SELECT MAX(serial_number) FROM leaf_serial_key WHERE "
                                   "leaf_serial_key.name = {} AND serial_number <= {}), 0)",
                                   name, limit));
  };
  constexpr std::string_view by_second = "store=db period=second";
  return fmt::format(
      "CASE WHEN format_version = {} THEN last_serial WHEN SUBSTR(format, 1, {}) = {} THEN {} ELSE "
      "{} END",
      many_counters_version, by_second.size(), link.literal(by_second), with_keys_up_to(int64_max),
      with_keys_up_to(serial::WideNumber::base - 1));
}

inline std::string is_own_row_of_name(const SqlLink& link) {
  return fmt::format("(name < {} OR name >= {})", link.literal(row_name({})), link.literal(" "));
}

// Selects each name and its highest serial.
inline std::string select_all_serials(const SqlLink& link) {
  return fmt::format("SELECT name, {} FROM leaf_serial WHERE {}",
                     last_serial_of(link, "leaf_serial.name"), is_own_row_of_name(link));
}

// The link and the stamps, and the parts of statements that depend on them.
class SerialSql {
 public:
  SerialSql(SqlLinkPointer own_link, const std::string& guarded_table)
      : link(std::move(own_link)), stamps(*link, guarded_table, guard::Kind::serial) {}

  // A reading for another name may have led the link to another server since `basis`.
  bool is_same_server(const serial::Reading& basis) const {
    return link->connection() == basis.answer.connection;
  }

  std::string is_named(const std::string& name) const { return "name = " + link->literal(name); }

  // The rows that start with |NAME|.
  std::string is_below(const std::string& name) const {
    return fmt::format("name > {} AND name < {}", link->literal(row_name({name, ""})),
                       link->literal(row_name({name}) + ' '));
  }

  // Whether all the order's new keys are still new.
  std::string has_no_serials(const serial::Order& order) const {
    serial::Keys keys;
    for (const serial::Order::NewKey& added : order.new_keys) keys.insert(added.key);
    return keys.empty() ? "TRUE" : fmt::format("NOT EXISTS ({})", select_keys(order.name, keys));
  }

  std::string has_same_format(const std::string& name, const serial::Reading& basis) const {
    return fmt::format("{} AND format = {}", is_named(name), link->literal(basis.row().format));
  }

  std::string is_unchanged(const std::string& name, const serial::Reading& basis) const {
    return fmt::format("{} AND lost_in = {} AND {} = {}", has_same_format(name, basis),
                       basis.row().lost_in, link->pinned_copy(serial_tables), basis.answer.copy);
  }

  std::string is_among(const std::vector<std::string>& names) const {
    return fmt::format("name IN ({})", link->literals(names));
  }

  static std::string select_rows(std::string_view condition) {
    return fmt::format("SELECT name, NULL, last_serial FROM leaf_serial WHERE {}", condition);
  }

  std::string select_keys(const std::string& name, const serial::Keys& keys) const {
    std::map<std::string, std::vector<std::string>> by_series;
    for (const auto& [series, key] : keys) by_series[series].push_back(key);
    const auto conditions = mapped(by_series, [&](const auto& entry) {
      return fmt::format("({} AND serial_key IN ({}))", is_named(name_of_keys(name, entry.first)),
                         link->literals(entry.second));
    });
    return "SELECT name, serial_key, serial_number FROM leaf_serial_key WHERE " +
           joined(conditions, " OR ");
  }

  // The values of a row whose name starts with |.
  std::string new_row(std::string_view name, std::string_view value,
                      std::string_view text = "") const {
    return fmt::format("{}, {}, {}, {}, 0, 0, 0, -1, 0", name, many_counters_version,
                       link->literal(text), value);
  }

  std::string raise_rows(std::string_view source) const {
    return link->insert_or_update(fmt::format("{} {}", serial_columns, source), "name",
                                  "last_serial = " + link->greatest("leaf_serial.last_serial",
                                                                    link->proposed("last_serial")));
  }

  // The first statements of a transaction for keys. They lock the name's row, so that nodes take
  // turns. They also make it a writing transaction, whose commit syncs the server's log. That
  // matters when a key already has a serial from another node, whose row can be read a moment
  // before it is on disk. The serials are read before our commit, so all are on disk after it.
  std::vector<std::string> take_turn(const std::string& name, std::string_view turns) const {
    std::vector<std::string> writes = link->pin(serial_tables);
    writes.push_back(
        fmt::format("UPDATE leaf_serial SET turns = {} WHERE {}", turns, is_named(name)));
    return writes;
  }

  std::string raise_stamp(const std::string& name, std::string_view last) const {
    const std::string highest =
        fmt::format("COALESCE((SELECT {} FROM leaf_serial WHERE {}), 0)", last, is_named(name));
    return stamps.merge("VALUES (" + stamps.values(name, {}, highest) + ")");
  }

  const SqlLinkPointer link;
  const StampTable stamps;
};

// Tables::take() for a name with many counters.
Result<serial::SeriesRows> take_from_series(const SerialSql& sql, const serial::Order& order);

}  // namespace leafd
