#pragma once

#include <map>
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

// A connection to the first host of a URL, opened on first use. The only user of Connector/C++.
// One thread at a time uses it.
class Connection {
 public:
  // What can be done about an error.
  enum class Fault { conflict, lock_timeout, no_privilege, other };

  explicit Connection(MysqlUrl url);
  ~Connection();

  // Sends the statements in one round trip, stops at the first error, and returns the rows of each.
  Result<std::vector<Rows>> send(const std::vector<std::string>& statements);
  Fault last_fault() const { return last_fault_; }

  const MysqlUrl& url() const { return url_; }

 private:
  void connect();
  std::vector<Rows> exchange(const std::vector<std::string>& statements);

  MysqlUrl url_;
  std::unique_ptr<sql::Connection> connection_;
  Fault last_fault_ = Fault::other;
};

// Several statements in one round trip cannot have bound parameters, so text goes in as hex,
// which no character can break out of.
std::string literal(std::string_view text);
std::string identifier(std::string_view name);

// -1 for NULL, and for anything else that is no signed 64-bit integer.
std::int64_t integer(const std::optional<std::string>& column);

// SELECT @@name would fail on a server that lacks the variable. This leaves it out.
std::string show_variables(const std::vector<std::string_view>& names);
using Variables = std::map<std::string, std::string>;
Variables to_variables(const Rows& rows);

}  // namespace leafd::mysql
