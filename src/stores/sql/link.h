#pragma once

#include "stores/sql/rows.h"

namespace leafd {

// One connection to an SQL database, and that database's dialect. The tables of worker ids, serials
// and codes are written once against it. Calls block, and only one thread at a time may use an
// instance.
class SqlLink {
 public:
  virtual ~SqlLink() = default;

  // Runs and commits each statement, and returns the rows of each. It connects again if need be, so
  // the statements must be safe to run twice.
  virtual Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) = 0;
  // Like run_each() for one write. It returns the number of rows that the write has changed.
  virtual Result<std::int64_t> count_changes(const std::string& write) = 0;
  virtual Result<bool> has_table(std::string_view name) = 0;

  // These two never connect again, so they reach the server that gave the last answer, or fail.
  // This one runs `writes` and then `query` in one transaction, and returns the rows that the query
  // read, as far as they were committed.
  virtual Result<Rows> transact(const std::vector<std::string>& writes,
                                const std::string& query) = 0;
  // Sets an integer column to a positive `value` in the one row that meets `condition`, if there is
  // one, and returns that value.
  virtual Result<std::optional<std::int64_t>> assign(std::string_view table,
                                                     std::string_view column,
                                                     std::string_view value,
                                                     std::string_view condition) = 0;

  // Identifies the server that gave the last answer, as serial::Home does.
  struct Server {
    std::int64_t origin = 0;
    std::int64_t member = 0;
  };
  virtual Server server() const = 0;

  // The dialect. `rows` is what follows INSERT INTO, and `key` lists the columns of that table's
  // key.
  virtual std::string literal(std::string_view text) const = 0;
  virtual std::string insert_if_new(std::string_view rows, std::string_view key) const = 0;
  virtual std::string greatest(std::string_view first, std::string_view second) const = 0;
  // An expression for the database's clock.
  virtual std::string unix_ms() const = 0;
  // An expression for a number that changes when a table of serials is created again, such as the
  // time of that. It is 0 if the database does not know.
  virtual std::string serial_tables_created() const = 0;
  // A condition which holds while a dump may still be loading into those tables.
  virtual std::string serial_tables_are_settling() const = 0;
};

using SqlLinkPointer = std::unique_ptr<SqlLink>;

}  // namespace leafd
