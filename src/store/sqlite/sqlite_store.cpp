#include "store/sqlite/sqlite_store.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <mutex>

#include "base/text.h"

namespace leafd::sqlite {
namespace {

constexpr std::int64_t format_version = 1;
constexpr int busy_timeout_ms = 1000;
constexpr const char* schema =
#include "embedded/sqlite.sql.inc"
    ;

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

// All threads share one instance. SQLite has one writer at a time anyway, and a mutex is fairer
// than its sleeping busy handler.
class SqliteStore final : public TagStore {
 public:
  explicit SqliteStore(std::filesystem::path file) : file_(std::move(file)) {}

  Status open() {
    sqlite3* handle = nullptr;
    const int opened = sqlite3_open(file_.c_str(), &handle);
    db_.reset(handle);
    if (opened != SQLITE_OK) return failure();
    sqlite3_busy_timeout(handle, busy_timeout_ms);

    std::int64_t version = 0;
    Status status =
        query("PRAGMA user_version", {}, {}, [&](auto row) { version = integer(row, 0); });
    if (status && version > format_version) {
      return Error{ErrorCode::misconfigured,
                   fmt::format("{} has format version {}, from a newer leafd; upgrade this one",
                               in_quotes(file_.string()), version)};
    }
    // With a write-ahead log, an operator's open SELECT does not hold up reservations.
    if (status) status = script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    if (status && version == 0) status = script(fmt::format("BEGIN IMMEDIATE; {} COMMIT", schema));
    return status;
  }

  Status ping() override { return {}; }

  Result<std::vector<TagRow>> list() override {
    std::vector<TagRow> tags;
    const Status status =
        query(select_tags, {}, {}, [&](auto row) { tags.push_back(to_tag(row)); });
    if (!status) return status.error();
    return tags;
  }

  Result<std::optional<TagRow>> find(const std::string& tag) override {
    std::optional<TagRow> found;
    const Status status = query(select_tags + " WHERE tag.biz_tag = ?1", tag, {},
                                [&](auto row) { found = to_tag(row); });
    if (!status) return status.error();
    return found;
  }

  Status add(const TagRow& row) override {
    return query("INSERT OR IGNORE INTO leaf_alloc (biz_tag, max_id, step) VALUES (?1, ?2, ?3)",
                 row.name, {row.max_id, row.step});
  }

  Status set_step(const std::string& tag, std::int64_t step) override {
    return query("UPDATE leaf_alloc SET step = ?2 WHERE biz_tag = ?1", tag, {step});
  }

  Status set_options(const std::string& tag, const TagOptions& options) override {
    return query(
        "REPLACE INTO leaf_tag_option (biz_tag, max_step, strict_order, id_limit) VALUES (?1, ?2, "
        "?3, ?4)",
        tag, {options.max_step, options.strict_order, options.id_limit});
  }

  Checkup examine() override {
    using Level = Finding::Level;
    bool is_whole = false;
    Status status = query("SELECT quick_check = 'ok' FROM pragma_quick_check", {}, {},
                          [&](auto row) { is_whole = integer(row, 0) == 1; });
    if (status) status = query("UPDATE leaf_alloc SET step = step WHERE FALSE", {}, {});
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
    const Status status = query(
        "UPDATE leaf_alloc SET max_id = max_id + ?2, update_time = CURRENT_TIMESTAMP "
        "WHERE biz_tag = ?1 AND step > 0 AND typeof(max_id) = 'integer' "
        "AND max_id BETWEEN ?3 AND 9223372036854775807 - ?2 RETURNING max_id",
        tag, {count, floor},
        [&](auto row) { range = Range{.first = integer(row, 0) - count, .count = count}; });
    if (!status) return status.error();
    return range;
  }

  Status lift(const std::string& tag, std::int64_t floor, std::int64_t /*gap*/) override {
    return query(
        "UPDATE leaf_alloc SET max_id = ?2, update_time = CURRENT_TIMESTAMP WHERE biz_tag = ?1 AND "
        "max_id < ?2",
        tag, {floor});
  }

  Origin origin() const override { return 0; }

 private:
  // Runs one statement, in which ?1 is `tag` and `numbers` follow.
  Status query(const std::string& sql, const std::string& tag,
               const std::vector<std::optional<std::int64_t>>& numbers,
               const std::function<void(sqlite3_stmt*)>& on_row = {}) {
    const std::lock_guard lock(mutex_);
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
      return failure();
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);
    if (sqlite3_bind_parameter_count(prepared) > 0) {
      sqlite3_bind_text(prepared, 1, tag.data(), static_cast<int>(tag.size()), SQLITE_STATIC);
    }
    for (int i = 0; i < std::ssize(numbers); ++i) {
      if (numbers[i]) sqlite3_bind_int64(prepared, 2 + i, *numbers[i]);  // The others stay NULL.
    }

    int step = sqlite3_step(prepared);
    for (; step == SQLITE_ROW; step = sqlite3_step(prepared)) on_row(prepared);
    return step == SQLITE_DONE ? Status() : failure();
  }

  Status script(const std::string& sql) {
    const int done = sqlite3_exec(db_.get(), sql.c_str(), nullptr, nullptr, nullptr);
    return done == SQLITE_OK ? Status() : failure();
  }

  Error failure() const {
    const bool busy = sqlite3_errcode(db_.get()) == SQLITE_BUSY;
    return {
        busy ? ErrorCode::store_unavailable : ErrorCode::misconfigured,
        fmt::format("SQLite file {}: {}; {}", in_quotes(file_.string()), sqlite3_errmsg(db_.get()),
                    busy ? "end the transaction that holds it"
                         : "check the file, its directory and the space on its disk")};
  }

  const std::filesystem::path file_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> db_{nullptr, sqlite3_close};
};

}  // namespace

Result<TagStoreFactory> open_stores(const std::filesystem::path& file) {
  // Absolute, so that no name is taken for ":memory:" or a URI, which would forget every ID.
  auto store = std::make_shared<SqliteStore>(std::filesystem::absolute(file));
  if (Status opened = store->open(); !opened) return opened.error();
  return TagStoreFactory([store] { return store; });
}

}  // namespace leafd::sqlite
