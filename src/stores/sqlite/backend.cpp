#include "stores/sqlite/backend.h"

#include "base/state_dir.h"
#include "stores/sql/backend.h"

namespace leafd::sqlite {
namespace {

class SqliteBackend final : public SqlBackend {
 public:
  SqliteBackend(std::string_view file, const StoreOptions& options)
      : SqlBackend(options), file_(file.empty() ? options.state_dir / "leafd.sqlite" : file) {}

  std::string name() const override { return file_.string(); }
  bool is_local() const override { return true; }

  Result<std::string> create_tables() override {
    TRY(create_state_dir(options_.state_dir));
    TRY(Database::open(file_));
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    const std::filesystem::path file = std::filesystem::absolute(file_).lexically_normal();
    return {fmt::format("the SQLite file {}, which is for one node only; for more, use --db "
                        "mysql://... or postgresql://...",
                        in_quotes(file.string())),
            {{"sqlite", file.filename()}, {file.parent_path()}}};
  }
  Result<TagStoreFactory> open_counters() override {
    return open_stores(TRY(database()), !options_.marks_only);
  }
  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    return step_statement("leaf_alloc", tag, literal(tag), step);
  }

  std::string describe_registry() const override {
    return "the SQLite file, which is for one node only";
  }

 private:
  Result<SqlLinkPointer> open_link() override {
    return sqlite::open_link([this] { return database(); }, file_);
  }

  // See SharedDatabase.
  Result<std::shared_ptr<Database>> database() {
    const std::lock_guard lock(mutex_);
    if (database_) return database_;
    // A command that was given no settings must not succeed on a new, empty file.
    database_ = TRY(Database::open(std::filesystem::absolute(file_).lexically_normal(),
                                   /*may_create=*/options_.owns_state_dir));
    return database_;
  }

  const std::filesystem::path file_;
  std::mutex mutex_;
  std::shared_ptr<Database> database_;
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  return BackendPointer(std::make_shared<SqliteBackend>(cut(url, ':').second, options));
}

}  // namespace leafd::sqlite
