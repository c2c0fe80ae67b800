#pragma once

#include "sources/range_store.h"
#include "stores/sql/rows.h"
#include "stores/sql/url.h"

// What a driver supplies so that sessions can find and follow the primary of an SQL database.
namespace leafd {

// Identifies the server at the other end of a connection.
struct ServerIdentity {
  // All members of a cluster have the same origin, because a failover among them loses no commit.
  std::int64_t origin = -1;
  bool is_cluster = false;
  bool is_galera = false;
  std::int64_t member = 0;  // Tells the members of a cluster apart. It is 0 outside one.
  // When the server started, if it says. A pooler can keep our connection through a restart.
  std::int64_t started = 0;
  bool hides_replication = false;  // The user cannot see whether the server is a replica.
};

// What an ErrorCode does not tell, but callers act on, for example by retrying.
enum class SqlFault { conflict, lock_timeout, no_privilege, unsupported, other };

// A connection to one host, opened on first use. Every round trip checks that the host is a
// writable primary, and still the same server. It must not be used again after a failure.
class CheckedConnection {
 public:
  virtual ~CheckedConnection() = default;

  // Runs and commits the statements, stops at the first error, and returns the rows of each.
  virtual Result<std::vector<Rows>> send(const std::vector<std::string>& statements) = 0;
  // The kind of error that made send() fail.
  virtual SqlFault last_fault() const = 0;
  // Call this only after send() has succeeded.
  virtual ServerIdentity server() const = 0;
};

inline Error not_primary(const SqlUrl& url, std::string_view reason) {
  return {ErrorCode::not_primary, "{} {}", describe(url), reason};
}

// The hosts of one URL.
struct SqlHosts {
  SqlUrl url;
  std::string read_only_setting;  // What makes such a server read-only, for error messages.
  // Connects to the first host of a URL. All connections of one session get the same number.
  std::function<std::unique_ptr<CheckedConnection>(const SqlUrl&, std::int64_t session)> connect;

  SqlHosts only(const HostPort& host) const {
    return {on_host(url, host), read_only_setting, connect};
  }
};

}  // namespace leafd
