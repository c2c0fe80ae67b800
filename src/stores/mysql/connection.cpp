#include "stores/mysql/connection.h"

#include <cppconn/connection.h>
#include <cppconn/exception.h>
#include <cppconn/resultset.h>
#include <cppconn/resultset_metadata.h>
#include <cppconn/statement.h>
#include <fmt/format.h>
#include <mysql_driver.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "stores/mysql/backend.h"

namespace leafd::mysql {
namespace {

// Maps error numbers of the server or the driver to leafd's error code and a remedy. MySQL and
// MariaDB use the same numbers.
struct Meaning {
  std::vector<int> numbers;
  ErrorCode code;
  std::string remedy;
  SqlFault fault = SqlFault::other;
};

constexpr int tls_failure = 2026;

const std::vector<Meaning> meanings{
    // A wrong password, a host that may not connect, or a missing password.
    {{1045, 1130, 1698},
     ErrorCode::access_denied,
     "check the user and password in `db` or db_password_file"},
    {{1820, 1862},
     ErrorCode::access_denied,
     "the password has expired; set a new one with ALTER USER"},
    // It was locked by an operator, or after too many wrong passwords.
    {{3118, 3955, 4150, 4151},
     ErrorCode::access_denied,
     "the account is locked; run ALTER USER ... ACCOUNT UNLOCK"},
    // The server or the account has reached a limit.
    {{1040, 1203, 1226},
     ErrorCode::store_unavailable,
     "raise max_connections or the account's limits, or lower segment.workers"},
    // The server, or a proxy, does not know a statement.
    {{1064, 1105, 1235},
     ErrorCode::store_unavailable,
     "see whether docs/databases.md lists this server or proxy",
     SqlFault::unsupported},
    // No grant on the database, the table or the column.
    {{1044, 1142, 1143},
     ErrorCode::access_denied,
     "check the database name, and give the user the grants in docs/databases.md"},
    // A statement needs a global privilege.
    {{1227},
     ErrorCode::access_denied,
     "give the user the grants in docs/databases.md",
     SqlFault::no_privilege},
    // The server requires TLS.
    {{3159}, ErrorCode::access_denied, "add ?ssl-ca=FILE to the URL"},
    {{tls_failure},
     ErrorCode::access_denied,
     fmt::format("the server needs a certificate for this host name, signed by the ssl-ca file. {}",
                 no_weaker_tls)},
    // An unknown database or table.
    {{1049, 1146},
     ErrorCode::bad_schema,
     "check the name; if it never existed, create it with `leafd init-db`"},
    // An unknown column.
    {{1054}, ErrorCode::bad_schema, "compare the table with sql/ and the stub.* settings"},
    // A column of the operator's own needs a value in a new row.
    {{1364}, ErrorCode::bad_schema, "give that column a default"},
    // A value is out of range, or AUTO_INCREMENT has run out.
    {{167, 1264, 1467, 1690},
     ErrorCode::exhausted,
     "the ID column is full: widen it, or move to a new tag"},
    // Text does not fit the column's collation, character set or length.
    {{1267, 1270, 1271, 1366, 1406, 3854, 3988},
     ErrorCode::unknown_tag,
     "the table cannot hold a tag of this name"},
    // A wait for a lock has timed out.
    {{1205},
     ErrorCode::row_locked,
     "end the transaction that holds the lock",
     SqlFault::lock_timeout},
    // A deadlock, or a conflict with a commit on another member of the cluster.
    {{1180, 1213, 3101},
     ErrorCode::store_unavailable,
     "list a cluster's hosts in the same order on all nodes",
     SqlFault::conflict},
    // The server is read-only.
    {{1290}, ErrorCode::store_unavailable, "name the primary in `db`"},
};

// The driver uses one error number both for a rejected certificate, which needs an operator, and
// for an interrupted handshake, which is temporary. Only the message tells them apart.
bool is_tls_refused(std::string_view message) {
  const auto mentions = [&](const char* word) { return boost::icontains(message, word); };
  return mentions("certificate") || mentions("verif") || mentions("required") ||
         mentions("no such file") || mentions("permission denied");
}

Meaning meaning_of(const sql::SQLException& failure) {
  const int number = failure.getErrorCode();
  for (const Meaning& meaning : meanings) {
    const bool is_broken_handshake = number == tls_failure && !is_tls_refused(failure.what());
    if (std::ranges::count(meaning.numbers, number) > 0 && !is_broken_handshake) return meaning;
  }
  return {{}, ErrorCode::store_unavailable, "check that the database is up and can be reached"};
}

sql::Driver& driver() {
  // The first call of get_driver_instance() is not thread-safe, but initialising a static is.
  static sql::Driver* const instance = sql::mysql::get_driver_instance();
  return *instance;
}

Rows read_rows(sql::Statement& statement) {
  const std::unique_ptr<sql::ResultSet> result(statement.getResultSet());
  if (!result) throw sql::SQLException("The reply was cut short");
  const unsigned columns = result->getMetaData()->getColumnCount();
  Rows rows;
  rows.reserve(result->rowsCount());
  while (result->next()) {
    Row& row = rows.emplace_back(columns);
    for (unsigned i = 0; i < columns; ++i) {
      if (!result->isNull(i + 1)) row[i] = result->getString(i + 1).asStdString();
    }
  }
  return rows;
}

}  // namespace

void start_driver() {
  driver();
}

Connection::Connection(SqlUrl url) : url_(std::move(url)) {}
Connection::~Connection() = default;

Result<std::vector<Rows>> Connection::send(const std::vector<std::string>& statements,
                                           bool is_alone) {
  last_fault_ = SqlFault::other;
  try {
    if (!connection_) connect();
    return url_.single_statements && !is_alone ? exchange_singly(statements) : exchange(statements);
  } catch (const sql::SQLException& failure) {
    const Meaning meaning = meaning_of(failure);
    last_fault_ = meaning.fault;
    return Error{meaning.code,
                 fmt::format("{} gave error {}, {}; {}", describe(url_), failure.getErrorCode(),
                             in_quotes(failure.what()), meaning.remedy)};
  }
}

void Connection::connect() {
  const int timeout_seconds = static_cast<int>(url_.timeout.count());
  // The driver silently ignores unknown option names, so each of these has a test. Automatic
  // reconnection stays off, because the new connection would lack the session variables set below.
  sql::ConnectOptionsMap options;
  // The driver takes "localhost" to mean a Unix socket, and would ignore the port.
  HostPort address = url_.hosts.front();
  if (address.host == "localhost") address.host = "127.0.0.1";
  options["hostName"] = sql::SQLString("tcp://" + to_string(address));
  options["userName"] = sql::SQLString(url_.user);
  options["password"] = sql::SQLString(url_.password.get());
  if (!url_.database.empty()) options["schema"] = sql::SQLString(url_.database);
  options["OPT_CHARSET_NAME"] = sql::SQLString("utf8mb4");
  options["OPT_CONNECT_TIMEOUT"] = timeout_seconds;
  options["OPT_READ_TIMEOUT"] = timeout_seconds;
  options["OPT_WRITE_TIMEOUT"] = timeout_seconds;
  options["CLIENT_MULTI_STATEMENTS"] = true;
  if (!url_.ssl_ca.empty()) {
    // Both options are needed to reject an unencrypted connection, a wrong CA and a wrong host
    // name.
    options["sslCA"] = sql::SQLString(url_.ssl_ca);
    options["sslVerify"] = true;
  }
  connection_.reset(driver().connect(options));

  // Without strict mode, a counter that overflows is silently clamped. Without autocommit, a
  // reservation would be rolled back after its IDs were served. The short lock timeouts keep a
  // locked row from blocking a worker thread for long. A server's own sql_select_limit would
  // silently hide tags and their options.
  const std::string set_up =
      "SET SESSION sql_mode = 'STRICT_ALL_TABLES', autocommit = 1, innodb_lock_wait_timeout = 1, "
      "lock_wait_timeout = 1, sql_select_limit = 18446744073709551615";
  try {
    if (!url_.single_statements) exchange({set_up, "SELECT 1"});
  } catch (const sql::SQLException& failure) {
    if (meaning_of(failure).fault != SqlFault::unsupported) throw;
    url_.single_statements = true;
  }
  // Locks are now held between round trips. The timeout frees those of a node that has frozen.
  if (url_.single_statements) exchange({set_up + ", wait_timeout = 30"});
}

std::vector<Rows> Connection::exchange_singly(const std::vector<std::string>& statements) {
  std::vector<Rows> results;
  results.reserve(statements.size());
  exchange({begin_transaction});
  for (const std::string& statement : statements) {
    const bool is_merged = statement == begin_transaction || statement == commit_transaction;
    results.push_back(is_merged ? Rows() : exchange({statement}).front());
  }
  exchange({"COMMIT"});
  return results;
}

std::vector<Rows> Connection::exchange(const std::vector<std::string>& statements) {
  const std::unique_ptr<sql::Statement> statement(connection_->createStatement());
  std::vector<Rows> results(statements.size());
  // The driver cannot tell a result without rows from the end of the results, so we read exactly
  // one result per statement.
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const bool has_rows =
        i == 0 ? statement->execute(joined(statements, "; ")) : statement->getMoreResults();
    if (has_rows) results[i] = read_rows(*statement);
  }
  return results;
}

std::string literal(std::string_view text) {
  return fmt::format("_utf8mb4 X'{}'", to_hex(text));
}

std::string identifier(std::string_view name) {
  return fmt::format("`{}`", boost::replace_all_copy(std::string(name), "`", "``"));
}

std::string show_variables(const std::vector<std::string_view>& names) {
  return fmt::format("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('{}')",
                     fmt::join(names, "', '"));
}

Variables to_variables(const Rows& rows) {
  Variables variables;
  for (const Row& row : rows) variables[row.at(0).value_or("")] = row.at(1).value_or("");
  return variables;
}

}  // namespace leafd::mysql
