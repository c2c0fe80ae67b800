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
    TRY(Database(file_).open());
    return name() + " has its tables";
  }

  CounterLocation counter_location() const override {
    const std::filesystem::path& file = db_->file();
    return {fmt::format("the SQLite file {}, which is for one node only; for more, use --db "
                        "mysql://... or postgresql://...",
                        in_quotes(file.string())),
            {{"sqlite", file.filename()}, {file.parent_path()}}};
  }
  Result<TagStoreFactory> open_counters() override {
    TRY(db_->open());
    return open_stores(db_, !options_.marks_only);
  }
  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    return step_statement("leaf_alloc", tag, literal(tag), step);
  }

  std::string describe_registry() const override {
    return "the SQLite file, which is for one node only";
  }

 private:
  Result<SqlLinkPointer> open_link() override { return sqlite::open_link(db_); }

  const std::filesystem::path file_;
  // A command that was given no settings must not succeed on a new, empty file. A node claims its
  // state directory only after it has made its backends.
  const std::shared_ptr<Database> db_ =
      std::make_shared<Database>(file_, /*may_create=*/[this] { return options_.owns_state_dir; });
};

}  // namespace

Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options) {
  return BackendPointer(std::make_shared<SqliteBackend>(cut(url, ':').second, options));
}

}  // namespace leafd::sqlite
