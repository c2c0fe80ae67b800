#pragma once

#include <vector>

#include "snowflake/worker_registry.h"

namespace leafd {

// Worker ids in the tables leaf_layout and leaf_worker. A subclass supplies the driver. The
// statements hold no text of a user's.
class SqlRegistry : public snowflake::WorkerRegistry {
 public:
  Status enrol(const std::string& layout) final;
  Result<snowflake::Roster> read() final;
  Result<bool> replace(std::int64_t worker, const std::optional<snowflake::WorkerRow>& old,
                       const snowflake::WorkerRow& row) final;

 protected:
  using Rows = std::vector<std::vector<std::optional<std::string>>>;

  struct Dialect {
    std::string unix_ms;
    const char* insert_if_new;
    const char* select_changed_rows;
  };

  SqlRegistry(std::string scheme, Dialect dialect)
      : scheme_(std::move(scheme)), dialect_(std::move(dialect)) {}

  // Commits each statement, and returns the rows of the last.
  virtual Result<Rows> run(const std::vector<std::string>& statements) = 0;

 private:
  const std::string scheme_;
  const Dialect dialect_;
};

}  // namespace leafd
