#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

#include "stores/sql/rows.h"

struct sqlite3;

namespace leafd::sqlite {

// A connection to the SQLite file, opened on first use, which syncs every commit to disk. All
// schemes of a node share one. Thread-safe: calls take turns on a mutex. SQLite allows only one
// writer at a time anyway, and a mutex is fairer than its busy handler, which sleeps and retries.
class Database {
 public:
  // If `may_create` says so at the opening, a file that is missing or not leafd's is given leafd's
  // tables. Otherwise that is an error.
  explicit Database(
      const std::filesystem::path& file, std::function<bool()> may_create = [] { return true; });

  const std::filesystem::path& file() const { return file_; }

  // Opens the file, unless that has succeeded already.
  Status open();

  // Runs one statement.
  Result<Rows> query(const std::string& sql);

  // Runs the queries of `work` in one transaction, which is rolled back if `work` fails. Other
  // threads wait until it ends.
  Status transact(const std::function<Status()>& work);

  // Fails if the file is locked, or if the last transaction failed and writing still does not work,
  // as on a full disk.
  Status check_writable();

 private:
  Status connect();
  Status script(const std::string& sql);
  Error failure() const;

  const std::filesystem::path file_;
  const std::function<bool()> may_create_;
  std::recursive_mutex mutex_;
  bool has_failed_to_write_ = false;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> db_;
};

}  // namespace leafd::sqlite
