#include "stores/postgresql/parts.h"

#include "base/text.h"
#include "embedded.h"

namespace leafd::postgresql {
namespace {

// The copy of a row of pg_class. It changes when the table is created again, truncated or
// rewritten, and the database's OID tells a copy that CREATE DATABASE ... TEMPLATE has made from
// its original.
constexpr std::string_view copy_number =
    "(pg_class.oid::bigint << 27) + 3 * relfilenode::bigint + (SELECT oid::bigint FROM pg_database "
    "WHERE datname = current_database())";

// A session makes one transaction of each round trip.
class PostgresqlLink final : public SessionLink {
 public:
  PostgresqlLink(Primary primary, std::string counter_table)
      : SessionLink(std::move(primary)), counter_table_(std::move(counter_table)) {}

  std::string literal(std::string_view bytes) const override {
    return fmt::format(R"(E'\\x{}'::bytea)", to_hex(bytes));
  }
  // No text can hold a zero byte, and a statement with one would fail for all the names in it.
  std::string text(std::string_view text) const override {
    return text.find('\0') == text.npos ? postgresql::literal(text) : "NULL";
  }
  std::string identifier(std::string_view name) const override {
    return postgresql::identifier(name);
  }
  std::string bytes_of(std::string_view text) const override {
    return fmt::format("convert_to({}::text, 'UTF8')", text);
  }
  std::string hash(std::string_view bytes) const override {
    return fmt::format("hashtext(encode({}, 'hex'))", bytes);
  }

  // Naming the key makes it fail while a dump is loading. A row would keep the dump from adding
  // that key.
  std::string insert_if_new(std::string_view rows, std::string_view key) const override {
    return fmt::format("INSERT INTO {} ON CONFLICT ({}) DO NOTHING", rows, key);
  }

  // A dump adds the keys after all rows, and leaf_serial_key has two.
  std::string select_state(const TableNames& tables, std::string_view phase) const override {
    return fmt::format(
        "SELECT {}, {}, {}, (SELECT count(*) FROM pg_index WHERE indrelid = pg_class.oid AND "
        "indisunique) <= (relname = 'leaf_serial_key')::int FROM unnest(ARRAY[{}]) WITH ORDINALITY "
        "AS wanted (id, place) LEFT JOIN pg_class ON pg_class.oid = id ORDER BY place",
        unix_us_of("clock_timestamp()"), phase, copy_number, table_oids(tables));
  }

  TableState to_state(const Rows& rows) const override {
    TableState state{.unix_us = integer(rows.at(0).at(0)), .phase = integer(rows.at(0).at(1))};
    for (const Row& row : rows) {
      state.copies.push_back(row.at(2) ? std::optional(integer(row.at(2))) : std::nullopt);
      state.is_settling = state.is_settling || row.at(3) == "1";
    }
    return state;
  }

  std::string pinned_copy(const TableNames& tables) const override {
    return fmt::format("(SELECT sum({}) FROM pg_class WHERE oid IN ({}))", copy_number,
                       table_oids(tables));
  }

  // A dump that is loaded into a server from the same image can get the same identifier and OIDs.
  // But its rows then belong to the loader's transaction, and not to the one that they name.
  std::vector<std::string> select_server(std::string_view is_own_row) const override {
    return {
        fmt::format("SELECT {} / 1000, current_setting('fsync')::boolean, (SELECT "
                    "xmin::text::bigint <> written FROM leaf_origin WHERE {})",
                    unix_us_of("pg_postmaster_start_time()"), is_own_row)};
  }

  bool describe_server(std::span<const Rows> answers, guard::Server& server) override {
    const Row& row = answers.front().at(0);
    server.instance.started_ms = integer(row.at(0));
    server.is_durable = row.at(1) == "1";
    server.is_rewritten = row.at(2) == "1";
    return true;
  }

  std::string write_marker() const override { return "txid_current() % 4294967296"; }

  std::string released_copy(const TableNames& tables) const override {
    const std::string text = fmt::format(
        "SELECT concat_ws(' ', {}, (SELECT oid FROM pg_database WHERE datname = "
        "current_database()), string_agg(oid || '.' || relfilenode, ' ' ORDER BY oid)) FROM "
        "pg_class WHERE oid IN ({})",
        server_name, table_oids(tables));
    return fmt::format("(SELECT ('x' || encode(sha256(({})::bytea), 'hex'))::bit(60)::bigint)",
                       text);
  }

  Status create_own_tables() override {
    return create_schema(*this, counter_table_, /*with_counters=*/false);
  }
  std::string guard_tables_script() const override {
    return std::string(embedded::postgresql_guard_sql);
  }

 private:
  const std::string counter_table_;
};

}  // namespace

SqlLinkPointer open_link(const Primary& primary, const std::string& counter_table) {
  return std::make_unique<PostgresqlLink>(primary, counter_table);
}

}  // namespace leafd::postgresql
