#pragma once

#include "stores/postgresql/url.h"
#include "stores/sql/hosts.h"

struct pg_conn;
struct pg_result;

namespace leafd::postgresql {

// A connection to the first host of a URL, opened on first use. Calls block, and one thread at a
// time may make them.
//
// After a failure it must be destroyed. It never cancels a statement instead: a commit that is
// cancelled while it waits for a synchronous standby reports success.
class Connection {
 public:
  explicit Connection(SqlUrl url);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Sends the statements in one round trip, stops at the first error, and returns the rows of each.
  // A boolean reads as 1 or 0, and a BYTEA as its bytes.
  Result<std::vector<Rows>> send(const std::vector<std::string>& statements);
  // The kind of error that made send() fail.
  SqlFault last_fault() const { return last_fault_; }
  // How many statements of the last send() the server had answered when that ended.
  std::size_t answered() const { return answered_; }

 private:
  static void on_notice(void* connection, const pg_result* notice);
  Status connect();
  // Returns libpq's message if it fails.
  std::optional<std::string> connect_to(const std::string& address);
  bool becomes_ready(short events) const;
  Status wait_for_result();
  Error failure(std::string_view message);

  const SqlUrl url_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  SqlFault last_fault_ = SqlFault::other;
  std::size_t answered_ = 0;
  bool is_unreplicated_ = false;  // The server has given up waiting for a synchronous standby.
};

// Quotes text as an SQL string. Statements that share a round trip cannot have bound parameters, so
// every byte that could end the string or the statement is written as an escape.
std::string literal(std::string_view text);
std::string identifier(std::string_view name);  // Quotes a table or column name.
// Returns SQL for the OIDs of these tables, with commas between them. A missing table has NULL.
std::string table_oids(const std::vector<std::string>& names);

// Returns an SQL expression that converts a time to Unix microseconds.
std::string unix_us_of(std::string_view time);

// An SQL expression for the type of a row of pg_attribute. A domain counts as the type beneath it.
inline constexpr const char* column_type =
    "(SELECT CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE "
    "format_type(atttypid, atttypmod) END FROM pg_type WHERE oid = atttypid)";

}  // namespace leafd::postgresql
