#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "store/database_url.h"

namespace sql {
class Connection;
}

namespace leafd::mysql {

using Row = std::vector<std::optional<std::string>>;
using Rows = std::vector<Row>;

// One connection, opened on demand and replaced after any error. The only user of Connector/C++.
// One thread at a time uses it.
class Session {
 public:
  explicit Session(MysqlUrl url);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Sends the statements in one round trip, stops at the first error, and returns the rows of
  // each. They must be safe to run twice: they are sent again after a deadlock,
  // and when the connection turns out to have died while idle.
  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements);
  // The same, for the rows of the last statement alone.
  Result<Rows> run(const std::vector<std::string>& statements);
  Status execute(const std::string& statement);

  const MysqlUrl& url() const { return url_; }

 private:
  void connect();
  std::vector<Rows> send(const std::vector<std::string>& statements);

  MysqlUrl url_;
  std::unique_ptr<sql::Connection> connection_;
};

// Several statements in one round trip cannot have bound parameters, so text goes in as hex,
// which no character can break out of.
std::string literal(std::string_view text);
std::string identifier(std::string_view name);

// -1 for NULL, and for anything else that is no signed 64-bit integer.
std::int64_t integer(const std::optional<std::string>& column);

}  // namespace leafd::mysql
