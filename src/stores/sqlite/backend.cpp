#include "stores/sqlite/backend.h"

#include "base/state_dir.h"
#include "stores/sqlite/database.h"
#include "stores/sqlite/sqlite_store.h"

namespace leafd::sqlite {
namespace {

class SqliteBackend final : public Backend {
 public:
  SqliteBackend(std::string_view file, const StoreOptions& options)
      : file_(file.empty() ? options.state_dir / "leafd.sqlite" : file), options_(options) {}

  std::string name() const override { return file_.string(); }
  bool is_local() const override { return true; }

  Result<std::string> create_tables(std::vector<std::string>& /*warnings*/) override {
    TRY(create_state_dir(options_.state_dir));
    TRY(create_schema(file_));
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    const std::filesystem::path file = std::filesystem::absolute(file_).lexically_normal();
    return {fmt::format(
                "the SQLite file {}, which is for one node only; for more, use --db mysql://...",
                in_quotes(file.string())),
            {{"sqlite", file.filename()}, {file.parent_path()}}};
  }
  Result<TagStoreFactory> open_counters() override {
    TRY(create_state_dir(options_.state_dir));
    return open_stores(std::filesystem::absolute(file_).lexically_normal());
  }
  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    return step_statement("leaf_alloc", tag, fmt::format("CAST(X'{}' AS TEXT)", to_hex(tag)), step);
  }

  std::string describe_registry() const override {
    return "the SQLite file, which is for one node only";
  }
  Result<RegistryPointer> open_registry(const std::string& scheme) override {
    TRY(create_state_dir(options_.state_dir));
    const SqlRegistry::Dialect dialect{"CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
                                       "INSERT OR IGNORE", "SELECT changes()"};
    const auto run = [file = file_, db = std::shared_ptr<Database>()](
                         const std::vector<std::string>& statements) mutable -> Result<Rows> {
      if (!db) db = TRY(Database::open(file));
      Rows rows;
      for (const std::string& statement : statements) rows = TRY(db->query(statement));
      return rows;
    };
    return RegistryPointer(std::make_unique<SqlRegistry>(scheme, dialect, run));
  }

 private:
  const std::filesystem::path file_;
  const StoreOptions& options_;
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  return BackendPointer(std::make_shared<SqliteBackend>(cut(url, ':').second, options));
}

}  // namespace leafd::sqlite
