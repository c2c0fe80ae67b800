#include "store/sqlite/sqlite_store.h"

#include <sqlite3.h>

#include "store/sqlite/database.h"

namespace leafd::sqlite {
namespace {

// A column of SQLite can hold any type.
std::int64_t integer(sqlite3_stmt* row, int column) {
  return sqlite3_column_type(row, column) == SQLITE_INTEGER ? sqlite3_column_int64(row, column)
                                                            : -1;
}

template <typename T>
std::optional<T> option(sqlite3_stmt* row, int column) {
  if (sqlite3_column_type(row, column) == SQLITE_NULL) return std::nullopt;
  return static_cast<T>(integer(row, column));
}

const std::string select_tags =
    "SELECT tag.biz_tag, max_id, step, max_step, strict_order, id_limit, "
    "CAST(strftime('%s', update_time) AS INTEGER) FROM leaf_alloc AS tag "
    "LEFT JOIN leaf_tag_option AS option ON option.biz_tag = tag.biz_tag";

TagRow to_tag(sqlite3_stmt* row) {
  const auto* name = static_cast<const char*>(sqlite3_column_blob(row, 0));
  return {.name = std::string(name, name + sqlite3_column_bytes(row, 0)),
          .max_id = integer(row, 1),
          .step = integer(row, 2),
          .options = {.max_step = option<std::int64_t>(row, 3),
                      .strict_order = option<bool>(row, 4),
                      .id_limit = option<std::int64_t>(row, 5)},
          .updated = integer(row, 6)};
}

// All threads share one instance.
class SqliteStore final : public TagStore {
 public:
  explicit SqliteStore(std::shared_ptr<Database> db) : db_(std::move(db)) {}

  Status ping() override { return {}; }

  Result<std::vector<TagRow>> list() override {
    std::vector<TagRow> tags;
    const Status status =
        db_->query(select_tags, {}, {}, [&](auto row) { tags.push_back(to_tag(row)); });
    if (!status) return status.error();
    return tags;
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    std::optional<TagRow> found;
    const Status status = db_->query(select_tags + " WHERE tag.biz_tag = ?1", tag, {},
                                     [&](auto row) { found = to_tag(row); });
    if (!status) return status.error();
    return found;
  }

  Status add(const TagRow& row) override {
    return db_->query(
        "INSERT OR IGNORE INTO leaf_alloc (biz_tag, max_id, step) VALUES (?1, ?2, ?3)", row.name,
        {row.max_id, row.step});
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return db_->query("UPDATE leaf_alloc SET step = ?2 WHERE biz_tag = ?1", tag, {step});
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return db_->query(
        "REPLACE INTO leaf_tag_option (biz_tag, max_step, strict_order, id_limit) VALUES (?1, ?2, "
        "?3, ?4)",
        tag, {options.max_step, options.strict_order, options.id_limit});
  }

  Checkup examine() override {
    using Level = Finding::Level;
    bool is_whole = false;
    Status status = db_->query("SELECT quick_check = 'ok' FROM pragma_quick_check", {}, {},
                               [&](auto row) { is_whole = integer(row, 0) == 1; });
    if (status) status = db_->query("UPDATE leaf_alloc SET step = step WHERE FALSE", {}, {});
    if (!status) return {{{Level::failure, "file", status.error().detail}}};
    if (!is_whole)
      return {{{Level::failure, "file",
                "it is damaged; restore it, and raise each max_id above every ID in use"}}};
    return {{{Level::ok, "file", "it is whole and writable, and every commit is synced"}}};
  }

  Result<std::optional<Range>> reserve_from(const std::string& tag, std::int64_t count,
                                            std::int64_t floor) override {
    std::optional<Range> range;
    // The row comes back before the commit; only the status says that the commit was made.
    const Status status = db_->query(
        "UPDATE leaf_alloc SET max_id = max_id + ?2, update_time = CURRENT_TIMESTAMP "
        "WHERE biz_tag = ?1 AND step > 0 AND typeof(max_id) = 'integer' "
        "AND max_id BETWEEN ?3 AND 9223372036854775807 - ?2 RETURNING max_id",
        tag, {count, floor},
        [&](auto row) { range = Range{.first = integer(row, 0) - count, .count = count}; });
    if (!status) return status.error();
    return range;
  }

  Status lift(const std::string& tag, std::int64_t floor, std::int64_t /*gap*/) override {
    return db_->query(
        "UPDATE leaf_alloc SET max_id = ?2, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ?1 AND "
        "max_id < ?2",
        tag, {floor});
  }

  Origin origin() const override { return 0; }

 private:
  const std::shared_ptr<Database> db_;
};

}  // namespace

Result<TagStoreFactory> open_stores(const std::filesystem::path& file) {
  const auto db = Database::open(file);
  if (!db) return db.error();
  return TagStoreFactory([store = std::make_shared<SqliteStore>(*db)] { return store; });
}

}  // namespace leafd::sqlite
