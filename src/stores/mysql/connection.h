#pragma once

#include <map>
#include <memory>

#include "stores/mysql/url.h"
#include "stores/sql/hosts.h"

namespace sql {
class Connection;
}

namespace leafd::mysql {

// A connection to the first host of a URL, opened on first use. This is the only class that uses
// Connector/C++. Calls block. Its owner, usually a RoleCheckedConnection, may use it from one
// thread at a time.
class Connection {
 public:
  explicit Connection(SqlUrl url);
  ~Connection();

  // Sends the statements, stops at the first error, and returns the rows of each. That takes one
  // round trip, unless the server or db_single_statements calls for one statement at a time. They
  // then form one transaction, which keeps a proxy from sending some of them to a replica.
  // `is_alone` leaves out that transaction, since some session variables cannot be set inside one.
  Result<std::vector<Rows>> send(const std::vector<std::string>& statements, bool is_alone = false);
  // The kind of error that made the last call fail.
  SqlFault last_fault() const { return last_fault_; }

  const SqlUrl& url() const { return url_; }

 private:
  void connect();
  std::vector<Rows> exchange(const std::vector<std::string>& statements);
  std::vector<Rows> exchange_singly(const std::vector<std::string>& statements);

  SqlUrl url_;
  std::unique_ptr<sql::Connection> connection_;
  SqlFault last_fault_ = SqlFault::other;
};

// Use these around a transaction, so that Connection::send() can merge it into a larger one.
inline constexpr const char* begin_transaction = "START TRANSACTION";
inline constexpr const char* commit_transaction = "COMMIT AND NO CHAIN NO RELEASE";

// Quotes text as an SQL string. Statements that share a round trip cannot have bound parameters, so
// the text is written as a hex literal, which rules out SQL injection.
std::string literal(std::string_view text);
std::string identifier(std::string_view name);  // Quotes a table or column name.

// An SQL expression for the server's clock, in Unix microseconds. UNIX_TIMESTAMP(NOW()) would be
// ambiguous when daylight saving time ends.
inline constexpr const char* server_unix_us =
    "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";

// Returns a statement that reads global variables, for to_variables() to parse. It omits variables
// that the server lacks, whereas SELECT @@name would fail.
std::string show_variables(const std::vector<std::string_view>& names);
using Variables = std::map<std::string, std::string>;
Variables to_variables(const Rows& rows);

}  // namespace leafd::mysql
