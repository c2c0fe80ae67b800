#include "stores/postgresql/connection.h"

#include <fmt/format.h>
#include <poll.h>
#include <postgresql/libpq-fe.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <iomanip>
#include <sstream>

#include "base/text.h"

namespace leafd::postgresql {
namespace {

// Maps an error to leafd's error code and a remedy. A sign is a part of the message: the SQLSTATE,
// or words for the errors of libpq and PgBouncer, which have no SQLSTATE of their own.
struct Meaning {
  std::vector<std::string_view> signs;
  ErrorCode code;
  std::string_view remedy;
  SqlFault fault = SqlFault::other;
};

const std::vector<Meaning> meanings{
    {{"28P01: ", "28000: ", "no password supplied", "authentication failed"},
     ErrorCode::access_denied,
     "check the user and password in `db` or db_password_file, the role's VALID UNTIL, and "
     "pg_hba.conf"},
    {{"row-level security"},
     ErrorCode::access_denied,
     "leafd must see every row, so use the table's owner or a user with BYPASSRLS, or disable "
     "row-level security on it"},
    {{"42501: "}, ErrorCode::access_denied, "give the user the grants in docs/databases.md"},
    // An unknown database, schema or table.
    {{"3D000: ", "3F000: ", "42P01: ", "no such database", "08P01: database \""},
     ErrorCode::bad_schema,
     "check the name; if it never existed, create it with `leafd init-db`"},
    // An unknown column, or one of an unexpected type.
    {{"42703: ", "42804: ", "42883: "},
     ErrorCode::bad_schema,
     "compare the table with sql/postgresql.sql"},
    {{"23502: "}, ErrorCode::bad_schema, "give that column a default"},
    {{"42P10: "},
     ErrorCode::store_unavailable,
     "a table lacks its key; unless a dump is being loaded, add the one in sql/"},
    {{"wal_level must be set"},
     ErrorCode::unsafe_store,
     "this server hides its timeline, so a failover could not be noticed"},
    {{"22003: "}, ErrorCode::exhausted, "the ID column is full: widen it, or move to a new tag"},
    // Text does not fit the column's length or the database's encoding.
    {{"22001: ", "22021: ", "22P05: "},
     ErrorCode::unknown_tag,
     "the table cannot hold a tag of this name"},
    {{"55P03: "},
     ErrorCode::row_locked,
     "end the transaction that holds the lock",
     SqlFault::lock_timeout},
    {{"40001: ", "40P01: "}, ErrorCode::store_unavailable, "retry", SqlFault::conflict},
    {{"25006: "}, ErrorCode::not_primary, "name the primary in `db`"},
    {{"53300: "},
     ErrorCode::store_unavailable,
     "raise the server's or the role's limit on connections, or lower segment.workers"},
    {{"definition of service", "service file"},
     ErrorCode::bad_setting,
     "unset PGSERVICE, which leafd does not need"},
    {{"certificate", "private key", "does not support SSL", "channel binding"},
     ErrorCode::access_denied,
     "check the URL's parameters for TLS"},
    {{" value: \"", "unsupported startup parameter"},
     ErrorCode::bad_setting,
     "check the URL's parameters"},
};

Meaning meaning_of(std::string_view message) {
  // The names of hosts, users and tables stand in quotes, and must not be taken for signs.
  std::string words;
  bool is_quoted = false;
  for (const char letter : message) {
    if (letter == '"') is_quoted = !is_quoted;
    if (letter == '"' || !is_quoted) words += letter;
  }
  const auto is_there = [&](std::string_view sign) { return boost::contains(words, sign); };
  for (const Meaning& meaning : meanings) {
    if (std::ranges::any_of(meaning.signs, is_there)) return meaning;
  }
  return {{}, ErrorCode::store_unavailable, "check that the database is up and can be reached"};
}

std::string field_of(const PGresult& result, int row, int column) {
  constexpr Oid boolean_type = 16;
  constexpr Oid bytea_type = 17;
  const char* text = PQgetvalue(&result, row, column);
  if (PQftype(&result, column) == boolean_type) return *text == 't' ? "1" : "0";
  if (PQftype(&result, column) != bytea_type) return text;
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
  return {bytes.get(), bytes.get() + size};
}

Rows rows_of(const PGresult& result) {
  Rows rows(PQntuples(&result), Row(PQnfields(&result)));
  for (int row = 0; row < PQntuples(&result); ++row) {
    for (int column = 0; column < PQnfields(&result); ++column) {
      if (PQgetisnull(&result, row, column) == 0) rows[row][column] = field_of(result, row, column);
    }
  }
  return rows;
}

constexpr const char* no_answer = "no answer within db_timeout_seconds";

// libpq takes whatever this leaves out from PG* variables and service files. Those may supply a
// password or ask for more security, but must not lead elsewhere or ask for less. Only in this
// form, and not in libpq's arrays, does an empty value override them.
std::string connection_string(const SqlUrl& url, const std::string& address) {
  std::map<std::string, std::string> parameters{
      {"host", url.hosts.front().host},
      {"hostaddr", address},
      {"port", std::to_string(url.hosts.front().port)},
      {"user", url.user},
      {"dbname", url.database},
      {"client_encoding", "UTF8"},
      {"fallback_application_name", "leafd"},
      {"replication", ""},
      {"target_session_attrs", "any"},  // PrimaryFinder chooses the host.
  };
  if (const std::string password = url.password.get(); !password.empty())
    parameters["password"] = password;
  parameters.insert(url.parameters.begin(), url.parameters.end());
  parameters.emplace("options", "");

  constexpr std::string_view weak_values[] = {
      "sslmode=disable", "sslmode=allow", "channel_binding=disable",
      "ssl_min_protocol_version=TLSv1", "ssl_min_protocol_version=TLSv1.1"};
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> defaults(PQconndefaults(),
                                                                                PQconninfoFree);
  for (const PQconninfoOption* option = defaults.get(); option && option->keyword; ++option) {
    if (!option->val || !option->compiled) continue;
    const std::string given = fmt::format("{}={}", option->keyword, option->val);
    if (std::ranges::any_of(weak_values,
                            [&](std::string_view weak) { return boost::iequals(weak, given); }))
      parameters.emplace(option->keyword, option->compiled);
  }

  std::ostringstream text;
  for (const auto& [name, value] : parameters)
    text << name << '=' << std::quoted(value, '\'') << ' ';
  return text.str();
}

}  // namespace

Connection::Connection(SqlUrl url) : url_(std::move(url)), connection_(nullptr, PQfinish) {}

Result<std::vector<Rows>> Connection::send(const std::vector<std::string>& statements) {
  answered_ = 0;
  if (!connection_) TRY(connect());
  PGconn* const link = connection_.get();
  if (PQsendQuery(link, joined(statements, "; ").c_str()) == 0)
    return failure(PQerrorMessage(link));

  std::vector<Rows> answers;
  while (true) {
    TRY(wait_for_result());
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(PQgetResult(link), PQclear);
    if (!result) break;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
      // The other lines show the statement, whose users' text must not be taken for a sign.
      return failure(cut(PQresultErrorMessage(result.get()), '\n').first);
    }
    answers.push_back(rows_of(*result));
    ++answered_;
  }
  if (is_unreplicated_) return failure("the commit has not reached the synchronous standby");
  return answers;
}

// libpq's blocking calls would wait for a frozen server for good, so this class polls.
Status Connection::wait_for_result() {
  PGconn* const link = connection_.get();
  for (int unsent = PQflush(link); unsent != 0 || PQisBusy(link) != 0; unsent = PQflush(link)) {
    if (unsent >= 0 && !becomes_ready(unsent > 0 ? POLLIN | POLLOUT : POLLIN))
      return failure(no_answer);
    if (unsent < 0 || PQconsumeInput(link) == 0) return failure(PQerrorMessage(link));
  }
  return {};
}

bool Connection::becomes_ready(short events) const {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events, .revents = 0};
  return ::poll(&socket, 1, static_cast<int>(url_.timeout / 1ms)) > 0;
}

// libpq tries a host's next address after a timeout only in its blocking call, whose errors lack
// their SQLSTATE. So leafd resolves the name itself. A socket has one address, which is empty.
Status Connection::connect() {
  const std::string& host = url_.hosts.front().host;
  const auto addresses = is_socket(host) ? std::vector<std::string>{""} : resolve(host);
  if (!addresses) return failure(addresses.error().detail);
  std::string messages;
  for (const std::string& address : *addresses) {
    const std::optional<std::string> message = connect_to(address);
    if (!message) return {};
    messages += fmt::format("{}\n", trim(*message));
    if (meaning_of(*message).code != ErrorCode::store_unavailable) break;
  }
  return failure(messages);
}

std::optional<std::string> Connection::connect_to(const std::string& address) {
  connection_.reset(PQconnectStart(connection_string(url_, address).c_str()));
  PGconn* const link = connection_.get();
  PQsetNoticeReceiver(link, on_notice, this);
  PQsetErrorVerbosity(link, PQERRORS_VERBOSE);  // This puts the SQLSTATE into every message.
  auto step = PQstatus(link) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  for (; step != PGRES_POLLING_OK; step = PQconnectPoll(link)) {
    if (step == PGRES_POLLING_FAILED) return PQerrorMessage(link);
    if (!becomes_ready(step == PGRES_POLLING_READING ? POLLIN : POLLOUT)) return no_answer;
  }
  if (PQsetnonblocking(link, 1) != 0) return PQerrorMessage(link);
  return std::nullopt;
}

// Someone else can cancel our commit too, and the server then only warns.
void Connection::on_notice(void* connection, const pg_result* notice) {
  const char* function = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);
  if (function != nullptr && std::string_view(function) == "SyncRepWaitForLSN")
    static_cast<Connection*>(connection)->is_unreplicated_ = true;
}

Error Connection::failure(std::string_view message) {
  const Meaning meaning = meaning_of(message);
  last_fault_ = meaning.fault;
  // A host with several addresses has a line for each. The others only point into the server's
  // code.
  std::vector<std::string_view> lines = split(message, '\n');
  std::erase_if(lines, [](std::string_view line) {
    return line.starts_with("LOCATION:") || line.starts_with('\t');
  });
  return {meaning.code, "{} failed with {}; {}", describe(url_), in_quotes(joined(lines, "; ")),
          meaning.remedy};
}

std::string literal(std::string_view text) {
  std::string quoted = "E'";
  for (const char byte : text) {
    const bool is_plain = static_cast<unsigned char>(byte) >= ' ' &&
                          std::string_view("'\\;\x7f").find(byte) == std::string_view::npos;
    quoted += is_plain ? std::string(1, byte) : "\\x" + to_hex({&byte, 1});
  }
  return quoted + "'";
}

std::string identifier(std::string_view name) {
  return fmt::format(R"("{}")", boost::replace_all_copy(std::string(name), R"(")", R"("")"));
}

std::string table_oids(const std::vector<std::string>& names) {
  return joined(mapped(names, [](const std::string& name) {
    return fmt::format("to_regclass({})", literal(identifier(name)));
  }));
}

std::string unix_us_of(std::string_view time) {
  return fmt::format("(extract(epoch FROM {}) * 1000000)::bigint", time);
}

}  // namespace leafd::postgresql
