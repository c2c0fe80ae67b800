#include "stores/mysql/link.h"

#include "stores/mysql/catalog.h"

namespace leafd::mysql {
namespace {

class MysqlLink final : public SqlLink {
 public:
  explicit MysqlLink(const Primary& primary) : session_(primary) {}

  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) override {
    std::vector<Rows> answers = TRY(session_.run_each(with_creation_time(statements)));
    answers.erase(answers.begin());
    return answers;
  }

  Result<std::int64_t> count_changes(const std::string& write) override {
    return integer(TRY(session_.run({write, "SELECT ROW_COUNT()"})).at(0).at(0));
  }

  Result<bool> has_table(std::string_view name) override {
    return !TRY(session_.run({select_creation_time(name)})).empty();
  }

  Result<Rows> transact(const std::vector<std::string>& writes, const std::string& query) override {
    std::vector<std::string> all{begin_transaction};
    all.insert(all.end(), writes.begin(), writes.end());
    all.insert(all.end(), {query, commit_transaction});
    // Galera can abort a transaction without reporting that, so the rows must still be there after.
    const bool reads_again = session_.server().is_galera;
    if (reads_again) all.push_back(query);
    std::vector<Rows> answers = TRY(write_once(all));
    Rows rows = std::move(answers.at(writes.size() + 1));
    if (reads_again)
      std::erase_if(rows,
                    [&](const Row& row) { return std::ranges::count(answers.back(), row) == 0; });
    return rows;
  }

  Result<std::optional<std::int64_t>> assign(std::string_view table, std::string_view column,
                                             std::string_view value,
                                             std::string_view condition) override {
    const std::vector<Rows> answers =
        TRY(write_once({fmt::format("UPDATE {} SET {} = LAST_INSERT_ID({}) WHERE {}", table, column,
                                    value, condition),
                        "SELECT ROW_COUNT(), LAST_INSERT_ID()"}));
    const Row& row = answers.back().at(0);
    return integer(row.at(0)) == 1 ? std::optional(integer(row.at(1))) : std::nullopt;
  }

  Server server() const override { return {session_.server().origin, session_.server().member}; }

  std::string literal(std::string_view text) const override { return mysql::literal(text); }
  std::string insert_if_new(std::string_view rows, std::string_view /*key*/) const override {
    return fmt::format("INSERT IGNORE INTO {}", rows);
  }
  std::string greatest(std::string_view first, std::string_view second) const override {
    return fmt::format("GREATEST({}, {})", first, second);
  }
  std::string unix_ms() const override { return fmt::format("{} DIV 1000", server_unix_us); }
  std::string serial_tables_created() const override { return "@leafd_created"; }
  std::string serial_tables_are_settling() const override {
    return fmt::format("ABS({} - @leafd_created * 1000000) < {}", server_unix_us, settling_us);
  }

 private:
  Result<std::vector<Rows>> write_once(const std::vector<std::string>& statements) {
    std::vector<std::string> all = with_creation_time(statements);
    // If the statements go one at a time, a restore could come between them. This keeps the tables
    // in place until their transaction ends.
    all.insert(all.begin(), "SELECT 1 FROM leaf_serial, leaf_serial_key LIMIT 0");
    std::vector<Rows> answers = TRY(session_.run_once(all));
    answers.erase(answers.begin(), answers.begin() + 2);
    return answers;
  }

  // A write must not read information_schema itself, because a replica that repeats the statement
  // would get another answer. The value of a variable is replicated.
  static std::vector<std::string> with_creation_time(std::vector<std::string> statements) {
    static const std::string set =
        fmt::format("SET @leafd_created = GREATEST(COALESCE(({}), 0), COALESCE(({}), 0))",
                    select_creation_time("leaf_serial"), select_creation_time("leaf_serial_key"));
    statements.insert(statements.begin(), set);
    return statements;
  }

  Session session_;
};

}  // namespace

SqlLinkPointer open_link(const Primary& primary) {
  return std::make_unique<MysqlLink>(primary);
}

}  // namespace leafd::mysql
