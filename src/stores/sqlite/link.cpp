#include "stores/sqlite/backend.h"

#include <sys/stat.h>

namespace leafd::sqlite {
namespace {

class SqliteLink final : public SqlLink {
 public:
  explicit SqliteLink(std::shared_ptr<Database> db) : db_(std::move(db)) {}

  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) override {
    std::vector<Rows> answers;
    answers.reserve(statements.size());
    for (const std::string& statement : statements) answers.push_back(TRY(db_->query(statement)));
    return answers;
  }

  Result<std::vector<Rows>> run_once(const std::vector<std::string>& statements) override {
    // A single statement is a query alone, which must not wait for an operator's transaction.
    if (statements.size() == 1) return run_each(statements);
    Result<std::vector<Rows>> answers;
    TRY(db_->transact([&] { return (answers = run_each(statements)).status(); }));
    return answers;
  }

  ServerIdentity server() const override { return {.origin = 0}; }
  std::int64_t connection() const override { return 0; }

  std::string literal(std::string_view text) const override { return sqlite::literal(text); }
  std::string insert_if_new(std::string_view rows, std::string_view /*key*/) const override {
    return fmt::format("INSERT OR IGNORE INTO {}", rows);
  }
  std::string greatest(std::string_view first, std::string_view second) const override {
    return fmt::format("MAX({}, {})", first, second);
  }

  // A file does not record when its tables were made.
  std::string select_state(const TableNames& tables, std::string_view phase) const override {
    std::string statement = fmt::format("SELECT {}", phase);
    for (const std::string& table : tables)
      statement += fmt::format(", (SELECT 0 FROM sqlite_master WHERE name = {})", literal(table));
    return statement;
  }
  TableState to_state(const Rows& rows) const override {
    const Row& row = rows.at(0);
    TableState state{.unix_us = unix_us(), .phase = integer(row.at(0))};
    for (std::size_t i = 1; i < row.size(); ++i)
      state.copies.push_back(row[i] ? std::optional(0) : std::nullopt);
    return state;
  }
  std::string pinned_copy(const TableNames& /*tables*/) const override { return "0"; }

  std::vector<std::string> select_server(std::string_view /*is_own_row*/) const override {
    return {};
  }
  // A file that has been replaced by a copy often has another inode, which counts as a restart.
  bool describe_server(std::span<const Rows> /*answers*/, guard::Server& server) override {
    if (struct stat status{}; inode_ == 0 && ::stat(db_->file().c_str(), &status) == 0)
      inode_ = static_cast<std::int64_t>(status.st_ino);
    server.instance.started_ms = inode_;
    return true;
  }

 private:
  const std::shared_ptr<Database> db_;
  std::int64_t inode_ = 0;  // That of the file which the connection has opened.
};

}  // namespace

SqlLinkPointer open_link(std::shared_ptr<Database> db) {
  return std::make_unique<SqliteLink>(std::move(db));
}

std::string literal(std::string_view text) {
  return fmt::format("CAST(X'{}' AS TEXT)", to_hex(text));
}

}  // namespace leafd::sqlite
