#include "stores/postgresql/link.h"

#include "base/text.h"
#include "stores/postgresql/role.h"
#include "stores/sql/session.h"

namespace leafd::postgresql {
namespace {

// A session makes one transaction of each round trip. The text columns that the link meets are of
// type BYTEA.
class PostgresqlLink final : public SqlLink {
 public:
  explicit PostgresqlLink(std::shared_ptr<PrimaryFinder> primary) : session_(std::move(primary)) {}

  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) override {
    return session_.run_each(statements);
  }

  Result<std::int64_t> count_changes(const std::string& write) override {
    return std::ssize(TRY(session_.run({write + " RETURNING 1"})));
  }

  Result<bool> has_table(std::string_view name) override {
    return TRY(session_.run({"SELECT " + table_oids({std::string(name)})})).at(0).at(0).has_value();
  }

  Result<Rows> transact(const std::vector<std::string>& writes, const std::string& query) override {
    std::vector<std::string> all = writes;
    all.push_back(query);
    return TRY(session_.run_once(all)).back();
  }

  Result<std::optional<std::int64_t>> assign(std::string_view table, std::string_view column,
                                             std::string_view value,
                                             std::string_view condition) override {
    const Rows rows =
        TRY(transact({}, fmt::format("UPDATE {0} SET {1} = {2} WHERE {3} RETURNING {1}", table,
                                     column, value, condition)));
    return rows.empty() ? std::nullopt : std::optional(integer(rows.front().at(0)));
  }

  Server server() const override { return {session_.server().origin}; }

  std::string literal(std::string_view text) const override {
    return fmt::format(R"(E'\\x{}'::bytea)", to_hex(text));
  }
  // Naming the key makes it fail while a dump is loading. A row would keep the dump from adding
  // that key.
  std::string insert_if_new(std::string_view rows, std::string_view key) const override {
    return fmt::format("INSERT INTO {} ON CONFLICT ({}) DO NOTHING", rows, key);
  }
  std::string greatest(std::string_view first, std::string_view second) const override {
    return fmt::format("GREATEST({}, {})", first, second);
  }
  std::string unix_ms() const override { return unix_us_of("clock_timestamp()") + " / 1000"; }
  std::string serial_tables_created() const override { return copy_number(serial_tables_); }
  // A dump adds their three keys after its rows.
  std::string serial_tables_are_settling() const override {
    return fmt::format("(SELECT count(*) < 3 FROM pg_index WHERE indisunique AND indrelid IN ({}))",
                       table_oids(serial_tables_));
  }

 private:
  const std::vector<std::string> serial_tables_{"leaf_serial", "leaf_serial_key"};
  SqlSession session_;
};

}  // namespace

SqlLinkPointer open_link(std::shared_ptr<PrimaryFinder> primary) {
  return std::make_unique<PostgresqlLink>(std::move(primary));
}

}  // namespace leafd::postgresql
