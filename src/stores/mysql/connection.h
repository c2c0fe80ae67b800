#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stores/mysql/url.h"
#include "stores/sql.h"

namespace sql {
class Connection;
}

namespace leafd::mysql {

using leafd::integer;
using leafd::Row;
using leafd::Rows;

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
std::string literals(std::span<const std::string> texts);  // With commas between them.
std::string identifier(std::string_view name);

// The server's clock. Not UNIX_TIMESTAMP(NOW()), which is ambiguous when summer time ends.
inline constexpr const char* server_unix_us =
    "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";

// The highest value of a column, from its data_type and column_type in information_schema.columns,
// but no more than 2^63 - 1. Nothing if it is not of an integer type.
std::optional<std::int64_t> highest_integer(std::string_view data_type,
                                            std::string_view column_type);

// SELECT @@name would fail on a server that lacks the variable. This leaves it out.
std::string show_variables(const std::vector<std::string_view>& names);
using Variables = std::map<std::string, std::string>;
Variables to_variables(const Rows& rows);

}  // namespace leafd::mysql
