#pragma once

#include "schemes/serial/tables.h"
#include "stores/sql/stamp_table.h"

namespace leafd {

inline const TableNames serial_tables{"leaf_serial", "leaf_serial_key"};

// Keyed serials do not advance the column, so the highest may be in either table. Returns an
// expression for it, in a query of leaf_serial. `name` is SQL too.
inline std::string last_serial_of(const SqlLink& link, std::string_view name) {
  return link.greatest("last_serial",
                       fmt::format("COALESCE((SELECT MAX(serial_number) FROM leaf_serial_key WHERE "
                                   "leaf_serial_key.name = {}), 0)",
                                   name));
}

// Selects each name and its highest serial.
inline std::string select_all_serials(const SqlLink& link) {
  return fmt::format("SELECT name, {} FROM leaf_serial", last_serial_of(link, "leaf_serial.name"));
}

// Keeps serials in the tables leaf_serial and leaf_serial_key. Every write takes one round trip if
// the server allows that, so a node that freezes holds no lock.
class SqlSerialTables final : public serial::Tables {
 public:
  SqlSerialTables(SqlLinkPointer link, const std::string& guarded_table)
      : link_(std::move(link)), stamps_(*link_, guarded_table, guard::Kind::serial) {}

  Result<serial::Reading> read(const std::string& name,
                               std::span<const std::string> keys) override {
    // The tables are identified last, because on PostgreSQL the reads keep them from being
    // replaced.
    std::vector<std::string> statements{
        stamps_.select({&name, 1}),
        fmt::format("SELECT format_version, format, {}, lost_in, turns FROM leaf_serial WHERE {}",
                    last_serial(name), is_named(name))};
    if (!keys.empty()) statements.push_back(select_serials(name, keys));
    statements.push_back(link_->select_state(serial_tables));
    const std::vector<Rows> answers = TRY(link_->run_each(statements));

    const StampTable::Selected stamps = StampTable::to_selected(answers.front());
    TableState state = link_->to_state(answers.back());
    state.phase = stamps.phase;
    serial::Reading reading;
    reading.unix_ms = state.unix_us / 1000;
    reading.stamp = stamps.of(name);
    reading.answer = link_->answer(state, serial_tables.size());
    if (!keys.empty()) reading.serials = to_serials(answers.at(2));
    for (const Row& row : answers.at(1)) {
      if (integer(row.at(0)) != version)
        return Error{ErrorCode::unknown_format, "leaf_serial has an unknown format; upgrade leafd"};
      reading.counter = {row.at(1).value_or(""), integer(row.at(2)), integer(row.at(3))};
      reading.is_unused = integer(row.at(2)) == 0 && integer(row.at(4)) == 0;
    }
    return reading;
  }

  Result<serial::FormatsByName> read_used_formats() override {
    const std::string query =
        "SELECT name, format FROM leaf_serial WHERE last_serial > 0 OR turns > 0";
    const Rows rows = TRY(link_->transact({}, query));
    serial::FormatsByName formats;
    for (const Row& row : rows) formats[row.at(0).value_or("")] = row.at(1).value_or("");
    return formats;
  }

  Status amend(const std::string& name, const serial::Reading& basis,
               const serial::CounterRow& counter,
               const std::optional<guard::Stamp>& stamp) override {
    if (!is_same_server(basis)) return {};
    const auto& [format, last, lost_in] = counter;
    std::vector<std::string> writes = link_->pin(serial_tables);
    writes.push_back(
        basis.counter
            ? fmt::format(
                  "UPDATE leaf_serial SET format = {}, last_serial = {}, lost_in = {} WHERE {}{}",
                  link_->literal(format), link_->greatest("last_serial", std::to_string(last)),
                  lost_in, is_unchanged(name, basis),
                  basis.is_unused ? " AND last_serial = 0 AND turns = 0" : "")
            : link_->insert_if_new(
                  fmt::format("leaf_serial (name, format_version, format, last_serial, origin, "
                              "cluster_member, table_created, lost_in, turns) VALUES ({}, {}, {}, "
                              "{}, 0, 0, 0, {}, 0)",
                              link_->literal(name), version, link_->literal(format), last, lost_in),
                  "name"));
    if (stamp) writes.push_back(stamps_.merge("VALUES (" + stamps_.values(name, *stamp) + ")"));
    return link_->write(writes);
  }

  Result<std::optional<std::int64_t>> advance(const serial::Order& order) override {
    if (!is_same_server(order.basis)) return {};
    std::vector<std::string> first = link_->pin(serial_tables);
    const std::string known = stamps_.highest(order.name, first);
    return link_->assign(
        {.before = first,
         .table = "leaf_serial",
         .column = "last_serial",
         .value = fmt::format("{} + {}", before(order, "last_serial"), order.count),
         .condition =
             is_unchanged(order.name, order.basis) + " AND " + fits(order, "last_serial", known),
         .after = raise_stamp(order.name, "last_serial")});
  }

  // One atomic INSERT numbers the new keys on from the highest serial, and the table's unique keys
  // refuse a duplicate. So even without a transaction there would be no duplicate and no hole.
  //
  // The UPDATE before it locks the counter's row, so that nodes take turns. It also makes this a
  // writing transaction, whose commit syncs the server's log. That matters when a key already has a
  // serial from another node, whose row can be read a moment before it is on disk. The serials are
  // read before our commit, so all that it returns are on disk after it.
  Result<serial::SerialsByKey> enter(const serial::Order& order,
                                     std::span<const std::string> keys) override {
    if (!is_same_server(order.basis)) return {};
    std::vector<std::string> writes = link_->pin(serial_tables);
    writes.push_back("UPDATE leaf_serial SET turns = turns + 1 WHERE " + is_named(order.name));
    if (order.count > 0) {
      const std::string known = stamps_.highest(order.name, writes);
      writes.push_back(insert_new_keys(order, keys, known));
      writes.push_back(raise_stamp(order.name, last_serial(order.name)));
    }
    // Another node may have given an unused name another format, in which the numbers then are.
    const std::string query =
        fmt::format("{} AND EXISTS (SELECT 1 FROM leaf_serial WHERE {})",
                    select_serials(order.name, keys), has_same_format(order.name, order.basis));
    return to_serials(TRY(link_->transact(writes, query)));
  }

  Result<std::vector<serial::Entry>> list(const std::string& name, std::int64_t lowest,
                                          std::int64_t offset, std::int64_t limit) override {
    const Rows rows = TRY(link_->run(
        fmt::format("SELECT serial_number, serial_key, issued_ms FROM leaf_serial_key WHERE {} "
                    "AND serial_number >= {} ORDER BY serial_number LIMIT {} OFFSET {}",
                    is_named(name), lowest, limit, offset)));
    std::vector<serial::Entry> entries;
    for (const Row& row : rows)
      entries.push_back({integer(row.at(0)), row.at(1).value_or(""), integer(row.at(2))});
    return entries;
  }

 private:
  static constexpr std::int64_t version = 1;

  static serial::SerialsByKey to_serials(const Rows& rows) {
    serial::SerialsByKey serials;
    for (const Row& row : rows) serials[row.at(0).value_or("")] = integer(row.at(1));
    return serials;
  }

  // A reading for another name may have led the link to another server since `basis`.
  bool is_same_server(const serial::Reading& basis) const {
    return link_->connection() == basis.answer.connection;
  }

  // The remaining functions return SQL.

  std::string is_named(const std::string& name) const { return "name = " + link_->literal(name); }

  std::string has_same_format(const std::string& name, const serial::Reading& basis) const {
    return fmt::format("{} AND format = {}", is_named(name),
                       link_->literal(basis.counter.value_or(serial::CounterRow()).format));
  }

  std::string is_unchanged(const std::string& name, const serial::Reading& basis) const {
    return fmt::format("{} AND lost_in = {} AND {} = {}", has_same_format(name, basis),
                       basis.counter.value_or(serial::CounterRow()).lost_in,
                       link_->pinned_copy(serial_tables), basis.answer.copy);
  }

  std::string last_serial(const std::string& name) const {
    return last_serial_of(*link_, link_->literal(name));
  }

  std::string raise_stamp(const std::string& name, std::string_view last) const {
    const std::string highest =
        fmt::format("COALESCE((SELECT {} FROM leaf_serial WHERE {}), 0)", last, is_named(name));
    return stamps_.merge("VALUES (" + stamps_.values(name, {}, highest) + ")");
  }

  // The serial before the order's first, and whether the order can be met, if the highest so far is
  // the expression `last`, and the stamp's is `known`.
  std::string before(const serial::Order& order, std::string_view last) const {
    return link_->greatest(last, std::to_string(order.floor));
  }
  std::string fits(const serial::Order& order, std::string_view last,
                   std::string_view known) const {
    const std::int64_t seen = order.basis.counter.value_or(serial::CounterRow()).last;
    return fmt::format("{} >= {} AND {} <= {}", last, link_->greatest(std::to_string(seen), known),
                       before(order, last), order.ceiling - order.count);
  }

  std::string select_serials(const std::string& name, std::span<const std::string> keys) const {
    return fmt::format(
        "SELECT serial_key, serial_number FROM leaf_serial_key WHERE {} AND serial_key IN ({})",
        is_named(name), link_->literals(keys));
  }

  std::string insert_new_keys(const serial::Order& order, std::span<const std::string> keys,
                              std::string_view known) const {
    std::vector<std::string> new_keys;
    std::vector<std::string> rows;
    for (const std::string& key : keys) {
      if (order.basis.serials.contains(key)) continue;
      new_keys.push_back(key);
      rows.push_back(
          fmt::format("SELECT {} AS place, {} AS new_key", new_keys.size(), link_->literal(key)));
    }
    return fmt::format(
        "INSERT INTO leaf_serial_key (name, serial_number, serial_key, issued_ms) SELECT {}, {} + "
        "place, new_key, {} FROM (SELECT {} AS highest FROM leaf_serial WHERE {}) AS counter, ({}) "
        "AS new_keys WHERE {} AND NOT EXISTS ({})",
        link_->literal(order.name), before(order, "highest"), order.basis.unix_ms,
        last_serial(order.name), is_unchanged(order.name, order.basis),
        fmt::join(rows, " UNION ALL "), fits(order, "highest", known),
        select_serials(order.name, new_keys));
  }

  const SqlLinkPointer link_;
  const StampTable stamps_;
};

}  // namespace leafd
