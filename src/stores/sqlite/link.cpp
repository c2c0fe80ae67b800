#include "stores/sqlite/link.h"

namespace leafd::sqlite {
namespace {

Result<std::vector<Rows>> query_each(Database& db, const std::vector<std::string>& statements) {
  std::vector<Rows> answers;
  answers.reserve(statements.size());
  for (const std::string& statement : statements) answers.push_back(TRY(db.query(statement)));
  return answers;
}

class SqliteLink final : public SqlLink {
 public:
  explicit SqliteLink(SharedDatabase database) : database_(std::move(database)) {}

  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) override {
    return query_each(*TRY(database_()), statements);
  }

  Result<std::int64_t> count_changes(const std::string& write) override {
    return integer(TRY(transact({write}, "SELECT changes()")).at(0).at(0));
  }

  Result<bool> has_table(std::string_view name) override {
    return !TRY(run_each({"SELECT 1 FROM sqlite_master WHERE name = " + literal(name)}))
                .front()
                .empty();
  }

  Result<Rows> transact(const std::vector<std::string>& writes, const std::string& query) override {
    const std::shared_ptr<Database> db = TRY(database_());
    Rows rows;
    const auto run_all = [&]() -> Status {
      TRY(query_each(*db, writes));
      rows = TRY(db->query(query));
      return {};
    };
    TRY(db->transact(run_all));
    return rows;
  }

  Result<std::optional<std::int64_t>> assign(std::string_view table, std::string_view column,
                                             std::string_view value,
                                             std::string_view condition) override {
    const std::string update = fmt::format("UPDATE {0} SET {1} = {2} WHERE {3} RETURNING {1}",
                                           table, column, value, condition);
    const Rows rows = TRY(transact({}, update));
    return rows.empty() ? std::nullopt : std::optional(integer(rows.front().at(0)));
  }

  Server server() const override { return {}; }

  std::string literal(std::string_view text) const override { return sqlite::literal(text); }
  std::string insert_if_new(std::string_view rows, std::string_view /*key*/) const override {
    return fmt::format("INSERT OR IGNORE INTO {}", rows);
  }
  std::string greatest(std::string_view first, std::string_view second) const override {
    return fmt::format("MAX({}, {})", first, second);
  }
  std::string unix_ms() const override { return clock_unix_ms; }
  std::string serial_tables_created() const override { return "0"; }
  std::string serial_tables_are_settling() const override { return "0"; }

 private:
  const SharedDatabase database_;
};

}  // namespace

SqlLinkPointer open_link(SharedDatabase database) {
  return std::make_unique<SqliteLink>(std::move(database));
}

std::string literal(std::string_view text) {
  return fmt::format("CAST(X'{}' AS TEXT)", to_hex(text));
}

}  // namespace leafd::sqlite
