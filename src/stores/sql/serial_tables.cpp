#include "stores/sql/backend.h"
#include "stores/sql/serial_sql.h"

namespace leafd {
namespace {

// Keeps serials in the tables leaf_serial and leaf_serial_key. Every write takes one round trip if
// the server allows that, so a node that freezes holds no lock.
class SqlSerialTables final : public serial::Tables, private SerialSql {
 public:
  using SerialSql::SerialSql;

  Result<serial::Reading> read(const std::string& name, const serial::Keys& keys) override {
    // The tables are identified last, because on PostgreSQL the reads keep them from being
    // replaced.
    std::vector<std::string> statements{
        stamps.select({&name, 1}), fmt::format("SELECT format_version, format, {}, lost_in, turns, "
                                               "origin, cluster_member FROM leaf_serial WHERE {}",
                                               last_serial(name), is_named(name))};
    if (!keys.empty()) statements.push_back(select_keys(name, keys));
    statements.push_back(link->select_state(serial_tables));
    const std::vector<Rows> answers = TRY(link->run_each(statements));

    const StampTable::Selected selected = StampTable::to_selected(answers.front());
    TableState state = link->to_state(answers.back());
    state.phase = selected.phase;
    serial::Reading reading;
    reading.unix_ms = state.unix_us / 1000;
    reading.stamp = selected.of(name);
    reading.answer = link->answer(state, serial_tables.size());
    if (!keys.empty()) reading.serials = to_series_rows(name, answers.at(2)).serials;
    for (const Row& row : answers.at(1)) {
      const bool has_many = integer(row.at(0)) == many_counters_version;
      if (!has_many && integer(row.at(0)) != 1)
        return Error{ErrorCode::unknown_format, "leaf_serial has an unknown format; upgrade leafd"};
      reading.counter = {row.at(1).value_or(""), integer(row.at(2)), integer(row.at(3)),
                         has_many ? integer(row.at(5)) : 0, has_many ? integer(row.at(6)) : 0};
      reading.is_unused = integer(row.at(2)) == 0 && integer(row.at(4)) == 0;
    }
    return reading;
  }

  Result<serial::StoredFormats> read_formats() override {
    const Rows rows =
        TRY(link->run("SELECT name, format, last_serial, turns FROM leaf_serial WHERE " +
                      is_own_row_of_name(*link)));
    serial::StoredFormats formats;
    std::vector<std::string> names;
    for (const Row& row : rows) {
      const std::string name = row.at(0).value_or("");
      formats[name] = {
          row.at(1).value_or(""), {}, integer(row.at(2)) > 0 || integer(row.at(3)) > 0};
      names.push_back(row_name({name}));
    }
    if (names.empty()) return formats;
    const Rows adjustments =
        TRY(link->run("SELECT name, format FROM leaf_serial WHERE " + is_among(names)));
    for (const Row& row : adjustments)
      formats[row.at(0).value_or(" ").substr(1)].adjustments = row.at(1);
    return formats;
  }

  Status write_adjustments(const std::string& name, const std::string& adjustments) override {
    const std::string row = new_row(link->literal(row_name({name})), "0", adjustments);
    return link->write({link->insert_or_update(fmt::format("{} VALUES ({})", serial_columns, row),
                                               "name", "format = " + link->proposed("format"))});
  }

  Status amend(const std::string& name, const serial::Reading& basis,
               const serial::CounterRow& counter,
               const std::optional<guard::Stamp>& stamp) override {
    if (!is_same_server(basis)) return {};
    std::vector<std::string> writes = link->pin(serial_tables);
    // The next statement must see every key that was committed before it got the lock.
    writes.push_back("UPDATE leaf_serial SET turns = turns WHERE " + is_named(name));
    writes.push_back(basis.counter ? update_row(name, basis, counter) : insert_row(name, counter));
    if (stamp) writes.push_back(stamps.merge("VALUES (" + stamps.values(name, *stamp) + ")"));
    return link->write(writes);
  }

  Status bind(const std::string& name, const serial::Reading& basis,
              const serial::CounterRow& counter, std::span<const std::string> harmless) override {
    if (!is_same_server(basis)) return {};
    // All bindings write one row, so the count sees every binding that came before. The name's own
    // row is locked first, so that a wait for it holds up no other name.
    const std::string shared_row = new_row(link->literal(row_name({""})), "0");
    std::vector<std::string> writes{
        "UPDATE leaf_serial SET turns = turns WHERE " + is_named(name),
        link->insert_or_update(fmt::format("{} VALUES ({})", serial_columns, shared_row), "name",
                               "turns = leaf_serial.turns + 1")};
    std::ranges::copy(link->pin(serial_tables), std::back_inserter(writes));
    const std::string rivals = link->value_of(
        fmt::format(
            "SELECT COUNT(*) FROM leaf_serial WHERE {} AND NOT ({}) AND (last_serial > 0 OR "
            "turns > 0){}",
            is_own_row_of_name(*link), is_named(name),
            harmless.empty() ? "" : " AND format NOT IN (" + link->literals(harmless) + ")"),
        writes);
    serial::Reading found = basis;
    if (!found.counter) {
      writes.push_back(insert_row(name, counter));
      found.counter = counter;
      found.is_unused = true;
    }
    writes.push_back(
        fmt::format("{} AND {} = 0", update_row(name, found, counter, "turns = 1, "), rivals));
    return link->write(writes);
  }

  Result<serial::SeriesRows> take(const serial::Order& order) override {
    if (!is_same_server(order.basis)) return {};
    if (order.has_many_counters) return take_from_series(*this, order);
    return order.keys.empty() ? advance(order) : enter_keys(order);
  }

  Result<std::vector<serial::Entry>> list(const serial::Selection& selection,
                                          const serial::ListPosition& first, std::int64_t offset,
                                          std::int64_t limit) override {
    const std::string& name = selection.name;
    std::string filter = joined(mapped(selection.numbers,
                                       [](const auto& span) {
                                         return fmt::format("serial_number BETWEEN {} AND {}",
                                                            span.first, span.second);
                                       }),
                                " OR ");
    filter = fmt::format(
        "({}){}", filter,
        selection.key.empty() ? "" : " AND serial_key = " + link->literal(selection.key));
    const auto select = [&](const std::string& which, std::string_view order, std::int64_t most) {
      return fmt::format(
          "SELECT name, serial_number, serial_key, issued_ms FROM leaf_serial_key WHERE {} AND {} "
          "ORDER BY {} LIMIT {}",
          which, filter, order, most);
    };
    const std::string series =
        selection.series ? name_of_keys(name, *selection.series) : row_name({name, first.series});
    const std::string in_series =
        fmt::format("{} AND serial_number >= {}", is_named(series), first.serial);
    // One condition for the rest of this series and for all later ones would not use the key well.
    const std::string query =
        selection.series
            ? select(in_series, "serial_number", limit)
            : fmt::format(
                  "SELECT * FROM ({}) AS here UNION ALL SELECT * FROM ({}) AS later ORDER BY 1, 2 "
                  "LIMIT {}",
                  select(in_series, "serial_number", offset + limit),
                  select(fmt::format("name > {} AND {}", link->literal(series), is_below(name)),
                         "name, serial_number", offset + limit),
                  limit);
    const Rows rows = TRY(link->run(fmt::format("{} OFFSET {}", query, offset)));
    return mapped(rows, [&](const Row& row) {
      const std::string stored = row.at(0).value_or("");
      return serial::Entry{
          {stored == name ? "" : stored.substr(name.size() + 2), integer(row.at(1))},
          row.at(2).value_or(""),
          integer(row.at(3))};
    });
  }

  Result<serial::SeriesRows> read_series(const std::string& name, const serial::Keys& keys,
                                         const std::set<serial::SeriesPeriod>& counters) override {
    std::set<std::string> names;
    for (const serial::SeriesPeriod& counter : counters)
      names.insert({counter_name(name, counter), row_name({name, counter.first})});
    std::string query =
        select_rows(names.empty() ? is_below(name) : is_among({names.begin(), names.end()}));
    if (!keys.empty()) query += " UNION ALL " + select_keys(name, keys);
    return to_series_rows(name, TRY(link->transact({}, query)));
  }

  Status raise_series(const std::string& name, const serial::SeriesRows& rows) override {
    std::vector<std::string> values;
    const auto add = [&](const std::string& row, std::int64_t value) {
      values.push_back(fmt::format("({})", new_row(link->literal(row), std::to_string(value))));
    };
    for (const auto& [counter, last] : rows.counters) add(counter_name(name, counter), last);
    for (const auto& [series, loss] : rows.resumed_after) add(row_name({name, series}), loss);
    return link->write({raise_rows("VALUES " + joined(values))});
  }

 private:
  // These two are for a name with one counter.

  Result<serial::SeriesRows> advance(const serial::Order& order) {
    std::vector<std::string> first = link->pin(serial_tables);
    const std::string known = stamps.highest(order.name, first);
    const std::optional<std::int64_t> last = TRY(link->assign(
        {.before = first,
         .table = "leaf_serial",
         .column = "last_serial",
         .value = fmt::format("{} + {}", before(order, "last_serial"), order.draws.at({}).count),
         .condition =
             is_unchanged(order.name, order.basis) + " AND " + fits(order, "last_serial", known),
         .after = raise_stamp(order.name, "last_serial")}));
    serial::SeriesRows taken{.last = last};
    if (last) taken.counters[{}] = *last;
    return taken;
  }

  // One atomic INSERT numbers the new keys on from the highest serial, and the table's unique keys
  // refuse a duplicate. So even without a transaction there would be no duplicate and no hole.
  Result<serial::SeriesRows> enter_keys(const serial::Order& order) {
    std::vector<std::string> writes = take_turn(order.name, "turns + 1");
    if (!order.new_keys.empty()) {
      const std::string known = stamps.highest(order.name, writes);
      writes.push_back(insert_new_keys(order, known));
      writes.push_back(raise_stamp(order.name, last_serial(order.name)));
    }
    // Another node may have given an unused name another format, in which the numbers then are.
    const std::string query =
        fmt::format("{} AND EXISTS (SELECT 1 FROM leaf_serial WHERE {})",
                    select_keys(order.name, order.keys), has_same_format(order.name, order.basis));
    serial::SeriesRows taken = to_series_rows(order.name, TRY(link->transact(writes, query)));
    for (const auto& [key, number] : taken.serials)
      taken.last = std::max(taken.last.value_or(0), number);
    return taken;
  }

  static bool has_many_counters(const serial::CounterRow& counter) {
    return serial::parse_stored_format(counter.format).value_or(serial::Format()).has_many_counters;
  }

  // The remaining functions return SQL.

  std::string insert_row(const std::string& name, const serial::CounterRow& counter) const {
    return link->insert_if_new(
        fmt::format("{} VALUES ({}, {}, {}, {}, {}, {}, 0, {}, 0)", serial_columns,
                    link->literal(name), has_many_counters(counter) ? many_counters_version : 1,
                    link->literal(counter.format), counter.last, counter.carried_over,
                    counter.missing, counter.lost_in),
        "name");
  }

  // MySQL assigns from left to right, so format_version comes after the columns that depend on it.
  std::string update_row(const std::string& name, const serial::Reading& basis,
                         const serial::CounterRow& counter, std::string_view more = "") const {
    const bool has_many = has_many_counters(counter);
    const std::string last = has_many ? last_serial(name) : "last_serial";
    const std::string of_many = fmt::format(
        "origin = {}, cluster_member = {}, ",
        link->greatest(fmt::format("CASE WHEN format_version = 1 THEN {} ELSE origin END", last),
                       std::to_string(counter.carried_over)),
        counter.missing);
    return fmt::format(
        "UPDATE leaf_serial SET {}{}last_serial = {}, format_version = {}, format = {}, lost_in = "
        "{} "
        "WHERE {}{}",
        more, has_many ? of_many : "", link->greatest(last, std::to_string(counter.last)),
        has_many ? many_counters_version : 1, link->literal(counter.format), counter.lost_in,
        is_unchanged(name, basis), basis.is_unused ? " AND last_serial = 0 AND turns = 0" : "");
  }

  std::string last_serial(const std::string& name) const {
    return last_serial_of(*link, link->literal(name));
  }

  // The serial before the order's first, and whether the order can be met, if the highest so far is
  // the expression `last`, and the stamp's is `known`.
  std::string before(const serial::Order& order, std::string_view last) const {
    return link->greatest(last, std::to_string(order.draws.at({}).floor));
  }
  std::string fits(const serial::Order& order, std::string_view last,
                   std::string_view known) const {
    return fmt::format("{} >= {} AND {} <= {}", last,
                       link->greatest(std::to_string(order.basis.row().last), known),
                       before(order, last), order.draws.at({}).floor + order.headroom);
  }

  std::string insert_new_keys(const serial::Order& order, std::string_view known) const {
    const auto rows = mapped(order.new_keys, [&](const serial::Order::NewKey& added) {
      return fmt::format("SELECT {} AS place, {} AS new_key", added.place.counter,
                         link->literal(added.key.second));
    });
    return fmt::format(
        "INSERT INTO leaf_serial_key (name, serial_number, serial_key, issued_ms) SELECT {}, {} + "
        "place, new_key, {} FROM (SELECT {} AS highest FROM leaf_serial WHERE {}) AS counter, ({}) "
        "AS new_keys WHERE {} AND {}",
        link->literal(order.name), before(order, "highest"), order.basis.unix_ms,
        last_serial(order.name), is_unchanged(order.name, order.basis),
        fmt::join(rows, " UNION ALL "), fits(order, "highest", known), has_no_serials(order));
  }
};

}  // namespace

Result<serial::TablesPointer> SqlBackend::open_serial_tables() {
  return serial::TablesPointer(
      std::make_unique<SqlSerialTables>(TRY(open_link()), guarded_table()));
}

}  // namespace leafd
