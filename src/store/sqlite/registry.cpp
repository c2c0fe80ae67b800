#include "store/sqlite/registry.h"

#include <sqlite3.h>

#include "store/sql_registry.h"
#include "store/sqlite/database.h"

namespace leafd::sqlite {
namespace {

class SqliteRegistry final : public SqlRegistry {
 public:
  SqliteRegistry(std::filesystem::path file, const std::string& scheme)
      : SqlRegistry(scheme, {"CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
                             "INSERT OR IGNORE", "SELECT changes()"}),
        file_(std::move(file)) {}

 private:
  Result<Rows> run(const std::vector<std::string>& statements) override {
    if (!db_) {
      const auto opened = Database::open(file_);
      if (!opened) return opened.error();
      db_ = *opened;
    }
    Rows rows;
    const auto add_row = [&](sqlite3_stmt* row) {
      auto& columns = rows.emplace_back(sqlite3_column_count(row));
      for (int i = 0; i < std::ssize(columns); ++i) {
        if (const void* text = sqlite3_column_text(row, i))
          columns[i] = static_cast<const char*>(text);
      }
    };
    for (const std::string& statement : statements) {
      if (const Status done = db_->query(statement, {}, {}, add_row); !done) return done.error();
    }
    return rows;
  }

  const std::filesystem::path file_;
  std::shared_ptr<Database> db_;
};

}  // namespace

std::unique_ptr<snowflake::WorkerRegistry> worker_registry(const std::filesystem::path& file,
                                                           const std::string& scheme) {
  return std::make_unique<SqliteRegistry>(file, scheme);
}

}  // namespace leafd::sqlite
