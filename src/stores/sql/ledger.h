#pragma once

#include "schemes/serial/ledger.h"
#include "stores/sql/link.h"

namespace leafd {

// Keeps serials in the tables leaf_serial and leaf_serial_key. Every write takes one round trip if
// the server allows that, so a node that freezes holds no lock.
class SqlLedger final : public serial::Ledger {
 public:
  explicit SqlLedger(SqlLinkPointer link) : link_(std::move(link)) {}

  Result<serial::Reading> read(const std::string& name,
                               std::span<const std::string> keys) override {
    // The tables are identified last, because on PostgreSQL the reads keep them from being
    // replaced.
    std::vector<std::string> statements{
        fmt::format("SELECT format_version, format, {}, origin, cluster_member, table_created, "
                    "lost_in FROM leaf_serial WHERE {}",
                    last_serial(name), is_named(name))};
    if (!keys.empty()) statements.push_back(select_serials(name, keys));
    statements.push_back(fmt::format("SELECT {}, {}, {}", link_->unix_ms(),
                                     link_->serial_tables_created(),
                                     link_->serial_tables_are_settling()));
    const std::vector<Rows> answers = TRY(link_->run_each(statements));

    const Row& glance = answers.back().at(0);
    serial::Reading reading;
    reading.unix_ms = integer(glance.at(0));
    reading.home = {link_->server().origin, link_->server().member, integer(glance.at(1))};
    reading.is_settling = integer(glance.at(2)) == 1;
    if (!keys.empty()) reading.serials = to_serials(answers.at(1));
    for (const Row& row : answers.front()) {
      if (integer(row.at(0)) != version)
        return Error{ErrorCode::unknown_format, "leaf_serial has an unknown format; upgrade leafd"};
      reading.counter = {row.at(1).value_or(""),
                         integer(row.at(2)),
                         {integer(row.at(3)), integer(row.at(4)), integer(row.at(5))},
                         integer(row.at(6))};
    }
    return reading;
  }

  Status amend(const std::string& name, const serial::Reading& basis,
               const serial::Counter& counter) override {
    const auto& [format, last, home, lost_in] = counter;
    const std::optional<serial::Counter>& old = basis.counter;
    const std::string write =
        old ? fmt::format(
                  "UPDATE leaf_serial SET format = {}, last_serial = {}, origin = {}, "
                  "cluster_member = {}, table_created = {}, lost_in = {} WHERE {} AND "
                  "cluster_member = {} AND table_created = {}",
                  link_->literal(format), link_->greatest("last_serial", std::to_string(last)),
                  home.origin, home.member, home.created, lost_in, is_unchanged(name, basis),
                  old->home.member, old->home.created)
            : link_->insert_if_new(
                  fmt::format("leaf_serial (name, format_version, format, last_serial, origin, "
                              "cluster_member, table_created, lost_in, turns) VALUES ({}, {}, {}, "
                              "{}, {}, {}, {}, {}, 0)",
                              link_->literal(name), version, link_->literal(format), last,
                              home.origin, home.member, home.created, lost_in),
                  "name");
    return link_->transact({write}, "SELECT 1").status();
  }

  Result<std::optional<std::int64_t>> advance(const serial::Order& order) override {
    return link_->assign(
        "leaf_serial", "last_serial",
        fmt::format("{} + {}", before(order, "last_serial"), order.count),
        is_unchanged(order.name, order.basis) + " AND " + fits(order, "last_serial"));
  }

  // The tables' keys, and not the transaction, rule out a duplicate or a hole: the one INSERT
  // continues from the highest serial, and is atomic.
  //
  // The UPDATE has two purposes. Its lock makes nodes take turns, however far away each is. And it
  // makes the commit sync the log, which another node's rows need: they can be read a moment before
  // they are durable. So a serial must have been read before our commit.
  Result<serial::SerialsByKey> enter(const serial::Order& order,
                                     std::span<const std::string> keys) override {
    std::vector<std::string> writes{"UPDATE leaf_serial SET turns = turns + 1 WHERE " +
                                    is_named(order.name)};
    if (order.count > 0) writes.push_back(insert_new_keys(order, keys));
    return to_serials(TRY(link_->transact(writes, select_serials(order.name, keys))));
  }

  Result<std::vector<serial::Entry>> list(const std::string& name, std::int64_t offset,
                                          std::int64_t limit) override {
    const std::vector<Rows> answers = TRY(link_->run_each(
        {fmt::format("SELECT serial_number, serial_key, issued_ms FROM leaf_serial_key WHERE {} "
                     "ORDER BY serial_number LIMIT {} OFFSET {}",
                     is_named(name), limit, offset)}));
    std::vector<serial::Entry> entries;
    for (const Row& row : answers.front())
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

  // The remaining functions return SQL.

  std::string is_named(const std::string& name) const { return "name = " + link_->literal(name); }

  // A reading for another name may have led the link to another server since `basis`.
  std::string is_unchanged(const std::string& name, const serial::Reading& basis) const {
    const serial::Counter counter = basis.counter.value_or(serial::Counter());
    return fmt::format(
        "{} AND format = {} AND origin = {} AND lost_in = {} AND {} = {} AND {} = {}",
        is_named(name), link_->literal(counter.format), counter.home.origin, counter.lost_in,
        link_->serial_tables_created(), basis.home.created, link_->server().origin,
        basis.home.origin);
  }

  // Keyed serials do not advance the column, so the highest may be in either table.
  std::string last_serial(const std::string& name) const {
    return link_->greatest(
        "last_serial",
        fmt::format("COALESCE((SELECT MAX(serial_number) FROM leaf_serial_key WHERE {}), 0)",
                    is_named(name)));
  }

  // The serial before the order's first, and whether the order can be met, if the highest so far is
  // the expression `last`.
  std::string before(const serial::Order& order, std::string_view last) const {
    return link_->greatest(last, std::to_string(order.floor));
  }
  std::string fits(const serial::Order& order, std::string_view last) const {
    return fmt::format("{} >= {} AND {} <= {}", last,
                       order.basis.counter.value_or(serial::Counter()).last, before(order, last),
                       order.ceiling - order.count);
  }

  std::string select_serials(const std::string& name, std::span<const std::string> keys) const {
    std::vector<std::string> literals;
    for (const std::string& key : keys) literals.push_back(link_->literal(key));
    return fmt::format(
        "SELECT serial_key, serial_number FROM leaf_serial_key WHERE {} AND serial_key IN ({})",
        is_named(name), fmt::join(literals, ", "));
  }

  std::string insert_new_keys(const serial::Order& order, std::span<const std::string> keys) const {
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
        fmt::join(rows, " UNION ALL "), fits(order, "highest"),
        select_serials(order.name, new_keys));
  }

  const SqlLinkPointer link_;
};

}  // namespace leafd
