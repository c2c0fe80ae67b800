#include "stores/sqlite/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "embedded.h"

namespace leafd::sqlite {
namespace {

constexpr std::int64_t format_version = 1;
constexpr int busy_timeout_ms = 1000;

}  // namespace

// The path is made absolute so that SQLite cannot take it for ":memory:" or a URI. An in-memory
// database would forget which IDs were issued.
Database::Database(const std::filesystem::path& file, std::function<bool()> may_create)
    : file_(std::filesystem::absolute(file).lexically_normal()),
      may_create_(std::move(may_create)),
      db_(nullptr, sqlite3_close) {}

Status Database::open() {
  const std::lock_guard lock(mutex_);
  Status status = db_ ? Status() : connect();
  if (!status) db_.reset();
  return status;
}

Status Database::connect() {
  const Error missing{ErrorCode::bad_schema,
                      "there is no SQLite file of leafd's at {}. Give this command the --config or "
                      "--db of your nodes; or, to start a new one, run `leafd init-db`",
                      in_quotes(file_.string())};
  if (std::error_code unused; !may_create_() && !std::filesystem::exists(file_, unused))
    return missing;
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open(file_.c_str(), &handle);
  db_.reset(handle);
  if (opened != SQLITE_OK) return failure();
  sqlite3_busy_timeout(handle, busy_timeout_ms);

  const std::int64_t version = integer(TRY(query("PRAGMA user_version")).at(0).at(0));
  if (version == 0 && !may_create_()) return missing;
  if (version > format_version) {
    return Error{ErrorCode::unknown_format,
                 "{} has format version {}, from a newer leafd; upgrade this one",
                 in_quotes(file_.string()), version};
  }
  // With a write-ahead log, an operator's open SELECT does not hold up reservations.
  TRY(script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  if (version == 0) TRY(script(fmt::format("BEGIN IMMEDIATE; {} COMMIT", embedded::sqlite_sql)));
  // This is the whole migration of the tables of leafd 0.1.0.
  if (TRY(query("SELECT 1 FROM pragma_table_info('leaf_tag_option') WHERE name = 'safety_gap'"))
          .empty()) {
    TRY(
        script("BEGIN IMMEDIATE; ALTER TABLE leaf_tag_option ADD clock_floor BOOLEAN; ALTER TABLE "
               "leaf_tag_option ADD safety_gap BIGINT; COMMIT"));
  }
  return script(fmt::format("{}{}{}{}", embedded::sqlite_guard_sql, embedded::leaf_layout_sql,
                            embedded::leaf_worker_sql, embedded::sqlite_numbers_sql));
}

Result<Rows> Database::query(const std::string& sql) {
  const std::lock_guard lock(mutex_);
  TRY(open());
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    return failure();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(prepared, sqlite3_finalize);

  Rows rows;
  int step = sqlite3_step(prepared);
  for (; step == SQLITE_ROW; step = sqlite3_step(prepared)) {
    Row& row = rows.emplace_back(sqlite3_column_count(prepared));
    for (int i = 0; i < std::ssize(row); ++i) {
      if (const void* text = sqlite3_column_text(prepared, i))
        row[i].emplace(static_cast<const char*>(text), sqlite3_column_bytes(prepared, i));
    }
  }
  return step == SQLITE_DONE ? Result(std::move(rows)) : failure();
}

Status Database::transact(const std::function<Status()>& work) {
  const std::lock_guard lock(mutex_);
  TRY(open());
  TRY(script("BEGIN IMMEDIATE"));
  Status status = work();
  if (status) status = script("COMMIT");
  has_failed_to_write_ = !status;
  if (!status) std::ignore = script("ROLLBACK");  // After some errors, SQLite has done so itself.
  return status;
}

Status Database::check_writable() {
  const std::lock_guard lock(mutex_);
  // Only a real write shows that the disk has space again. It is made only after a failure, so
  // that a listing does not write otherwise.
  const std::string write = fmt::format("PRAGMA user_version = {}", format_version);
  return transact([&] { return has_failed_to_write_ ? script(write) : Status(); });
}

Status Database::script(const std::string& sql) {
  const int done = sqlite3_exec(db_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  return done == SQLITE_OK ? Status() : failure();
}

Error Database::failure() const {
  const bool busy = sqlite3_errcode(db_.get()) == SQLITE_BUSY;
  const bool may_pass = busy || sqlite3_errcode(db_.get()) == SQLITE_FULL ||
                        sqlite3_errcode(db_.get()) == SQLITE_IOERR;
  return {may_pass ? ErrorCode::store_unavailable : ErrorCode::bad_schema, "SQLite file {}: {}; {}",
          in_quotes(file_.string()), sqlite3_errmsg(db_.get()),
          busy ? "end the transaction that holds it"
               : "check the file, its directory and the space on its disk"};
}

}  // namespace leafd::sqlite
