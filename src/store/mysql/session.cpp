#include "store/mysql/session.h"

#include <cppconn/connection.h>
#include <cppconn/exception.h>
#include <cppconn/resultset.h>
#include <cppconn/resultset_metadata.h>
#include <cppconn/statement.h>
#include <fmt/format.h>
#include <mysql_driver.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/clock.h"
#include "base/text.h"

namespace leafd::mysql {
namespace {

// Error numbers, which MySQL and MariaDB share.
enum : int {
  database_access_denied = 1044,
  access_denied = 1045,
  unknown_database = 1049,
  unknown_column = 1054,
  host_not_allowed = 1130,
  table_access_denied = 1142,
  column_access_denied = 1143,
  unknown_table = 1146,
  lock_wait_timeout = 1205,
  deadlock = 1213,
  out_of_range = 1264,
  collation_mix = 1267,
  unstorable_text = 1366,
  text_too_long = 1406,
  auto_increment_spent = 1467,
  arithmetic_overflow = 1690,
  access_denied_without_password = 1698,
  tls_failure = 2026,
  tls_required = 3159,
  unconvertible_text = 3988,
  auto_increment_out_of_range = 167,  // MariaDB only.
};

constexpr int most_attempts = 5;

struct Meaning {
  ErrorCode code;
  std::string_view remedy;
};

Meaning meaning_of(int number, bool connected) {
  switch (number) {
    case access_denied:
    case access_denied_without_password:
    case host_not_allowed:
      return {ErrorCode::misconfigured, "check the user and password in `db` or db_password_file"};
    case database_access_denied:
    case table_access_denied:
    case column_access_denied:
      return {ErrorCode::misconfigured,
              "check the database name, and give the user the grants in docs/stores.md"};
    case unknown_database:
    case unknown_table:
      return {ErrorCode::misconfigured,
              "check the name; if it never existed, create it with `leafd init-db`"};
    case unknown_column:
      return {ErrorCode::misconfigured, "compare the table with sql/ and the stub.* settings"};
    case tls_required:
      return {ErrorCode::misconfigured, "add ?ssl-ca=FILE to the URL"};
    case tls_failure:
      if (connected) break;  // On an open connection it is how a timeout shows.
      return {ErrorCode::misconfigured,
              "the server needs a certificate for this host name, signed by the ssl-ca file"};
    case out_of_range:
    case arithmetic_overflow:
    case auto_increment_spent:
    case auto_increment_out_of_range:
      return {ErrorCode::exhausted, "the ID column is full: widen it, or move to a new tag"};
    case collation_mix:
    case unconvertible_text:
    case unstorable_text:
    case text_too_long:
      return {ErrorCode::unknown_tag, "the table cannot hold a tag of this name"};
    case lock_wait_timeout:
      return {ErrorCode::store_unavailable, "end the transaction that holds the lock"};
    default:
      break;
  }
  return {ErrorCode::store_unavailable, "check that the database is up and can be reached"};
}

sql::Driver& driver() {
  // The driver's own first call is racy; the initialisation of a static is not.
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

Session::Session(MysqlUrl url) : url_(std::move(url)) {}
Session::~Session() = default;

Result<std::vector<Rows>> Session::run_each(const std::vector<std::string>& statements) {
  for (int attempt = 1;; ++attempt) {
    const bool was_idle = connection_ != nullptr;
    const Time began = Clock::now();
    try {
      if (!connection_) connect();
      return send(statements);
    } catch (const sql::SQLException& failure) {
      const int number = failure.getErrorCode();
      const Meaning meaning = meaning_of(number, connection_ != nullptr);
      // Closing ends whatever transaction or table lock the unfinished statements left behind.
      connection_.reset();

      const bool died_while_idle = was_idle && meaning.code == ErrorCode::store_unavailable &&
                                   number != lock_wait_timeout &&
                                   Clock::now() - began < url_.timeout;
      if ((died_while_idle || number == deadlock) && attempt < most_attempts) continue;
      return Error{meaning.code, fmt::format("{} gave error {}, {}; {}", describe(url_), number,
                                             in_quotes(failure.what()), meaning.remedy)};
    }
  }
}

Result<Rows> Session::run(const std::vector<std::string>& statements) {
  Result<std::vector<Rows>> results = run_each(statements);
  if (!results) return results.error();
  return std::move(results->back());
}

Status Session::execute(const std::string& statement) {
  const Result<Rows> rows = run({statement});
  return rows ? Status() : rows.error();
}

void Session::connect() {
  const int timeout_seconds = static_cast<int>(url_.timeout.count());
  // Unknown option names are ignored in silence, so each of these has a test. Automatic reconnect
  // stays off: it would swap in a connection that lacks the settings below.
  sql::ConnectOptionsMap options;
  // To the driver "localhost" means a socket file, whatever the port.
  const HostPort address{url_.address.host == "localhost" ? "127.0.0.1" : url_.address.host,
                         url_.address.port};
  options["hostName"] = sql::SQLString("tcp://" + to_string(address));
  options["userName"] = sql::SQLString(url_.user);
  options["password"] = sql::SQLString(url_.password);
  if (!url_.database.empty()) options["schema"] = sql::SQLString(url_.database);
  options["OPT_CHARSET_NAME"] = sql::SQLString("utf8mb4");
  options["OPT_CONNECT_TIMEOUT"] = timeout_seconds;
  options["OPT_READ_TIMEOUT"] = timeout_seconds;
  options["OPT_WRITE_TIMEOUT"] = timeout_seconds;
  options["CLIENT_MULTI_STATEMENTS"] = true;
  if (!url_.ssl_ca.empty()) {
    // Only the two together refuse plain text, a wrong CA and a wrong host name.
    options["sslCA"] = sql::SQLString(url_.ssl_ca);
    options["sslVerify"] = true;
  }
  connection_.reset(driver().connect(options));

  // Without strict mode an overflow is clamped in silence. Without autocommit a reservation would
  // be rolled back after its IDs were served. A locked row must give its worker back soon.
  send(
      {"SET SESSION sql_mode = 'STRICT_ALL_TABLES', autocommit = 1, "
       "innodb_lock_wait_timeout = 1, lock_wait_timeout = 1"});
}

std::vector<Rows> Session::send(const std::vector<std::string>& statements) {
  const std::unique_ptr<sql::Statement> statement(connection_->createStatement());
  std::vector<Rows> results(statements.size());
  // The driver cannot tell a result without rows from the end of the results, so we count.
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const bool has_rows = i == 0 ? statement->execute(fmt::to_string(fmt::join(statements, "; ")))
                                 : statement->getMoreResults();
    if (has_rows) results[i] = read_rows(*statement);
  }
  return results;
}

std::string literal(std::string_view text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  return fmt::format("_utf8mb4 X'{:02x}'", fmt::join(bytes, ""));
}

std::string identifier(std::string_view name) {
  return fmt::format("`{}`", boost::replace_all_copy(std::string(name), "`", "``"));
}

std::int64_t integer(const std::optional<std::string>& column) {
  return parse_integer(column.value_or("")).value_or(-1);
}

}  // namespace leafd::mysql
