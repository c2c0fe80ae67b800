#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

#include "stores/sql.h"

struct sqlite3;

namespace leafd::sqlite {

// A connection to the embedded store, which syncs every commit. Thread-safe: SQLite has one writer
// at a time anyway, and a mutex is fairer than its sleeping busy handler.
class Database {
 public:
  // A new file gets its tables.
  static Result<std::shared_ptr<Database>> open(const std::filesystem::path& file);
  explicit Database(std::filesystem::path file);

  // Runs one statement, in which ?1 is `tag` and `numbers` follow.
  Result<Rows> query(const std::string& sql, const std::string& tag = {},
                     const std::vector<std::optional<std::int64_t>>& numbers = {});

  // Makes one commit of all the queries that `work` runs, or none if it fails. Other threads wait.
  Status transact(const std::function<Status()>& work);

  // Fails if a write would, because the file is locked or its disk was full at the last try.
  Status check_writable();

 private:
  Status connect();
  Status script(const std::string& sql);
  Error failure() const;

  const std::filesystem::path file_;
  std::recursive_mutex mutex_;
  bool has_failed_to_write_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> db_;
};

}  // namespace leafd::sqlite
