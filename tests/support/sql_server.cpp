#include "support/sql_server.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "embedded.h"
#include "stores/backend.h"
#include "stores/postgresql/connection.h"
#include "support/checks.h"
#include "support/postgresql.h"

namespace leafd::test {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Args server_command(const std::string& program, const std::string& data_dir) {
  // A server that starts deletes the temporary tables in its tmpdir, so it must not share that.
  Args command{
      program,
      "--no-defaults",
      "--datadir=" + data_dir,
      "--tmpdir=" + std::filesystem::path(data_dir).parent_path().string(),
      "--skip-name-resolve",
      testing_mysql() ? "--loose-innodb-redo-log-capacity=8M" : "--innodb-log-file-size=8M"};
  if (::geteuid() == 0) command.emplace_back("--user=root");
  return command;
}

std::string sql_literal(const std::string& text) {
  return testing_postgresql() ? postgresql::literal(text) : mysql::literal(text);
}

// Copying takes a tenth of the time that creating does.
void copy_new_data_dir(const std::string& to) {
  static const TempDir dir;
  const std::string original = dir / "data";
  if (!std::filesystem::exists(original) && testing_postgresql()) {
    create_cluster(original, sql_password);
  } else if (!std::filesystem::exists(original)) {
    must_run(testing_mysql()
                 ? server_command(mysqld_path(), original) + Args{"--initialize-insecure"}
                 : server_command("mariadb-install-db", original) +
                       Args{"--auth-root-authentication-method=normal", "--skip-test-db"});
    std::filesystem::remove(original + "/auto.cnf");  // It holds the server's identity.
  }
  std::filesystem::copy(original, to, std::filesystem::copy_options::recursive);
}

// PgBouncer takes the usual address. The tests' own statements pass it by.
std::string server_host() {
  return testing_pgbouncer() ? "127.0.0.2" : "127.0.0.1";
}

Args postgresql_command(const TempDir& dir, std::uint16_t port, const Args& launcher) {
  give_to_server_user(dir.path());
  return as_server_user(
      launcher + Args{postgresql_program("postgres"), "-D", dir / "data", "-h", server_host(), "-p",
                      std::to_string(port), "--unix_socket_directories=",
                      "--dynamic_shared_memory_type=mmap", "--shared_buffers=16MB"});
}

Args client_command(const std::string& program, const SqlUrl& url) {
  if (testing_postgresql()) {
    return {postgresql_program(program),
            fmt::format("--dbname=postgresql://leaf:{}@{}:{}/{}", url.password.get(), server_host(),
                        url.hosts.at(0).port, url.database)};
  }
  return {program,
          "--no-defaults",
          "--host=127.0.0.1",
          fmt::format("--port={}", url.hosts.at(0).port),
          "--user=leaf",
          "--password=" + url.password.get(),
          "--default-character-set=utf8mb4",
          url.database};
}

BackendPointer backend_of(const SqlUrl& url) {
  static const StoreOptions options = [] {
    StoreOptions patient;
    patient.timeout = 30s;
    return patient;
  }();
  return must(open_database(url_text({url.hosts.at(0).port}, url.database), options));
}

void create_schema(const SqlUrl& url) {
  // PgBouncer refuses a database for a while after it has found it missing.
  SqlUrl server = url;
  server.database.clear();
  if (testing_pgbouncer()) must(client_of(server)({"CREATE DATABASE " + url.database}));
  const BackendPointer backend = backend_of(url);
  backend->keep_counters();
  must(backend->create_tables());
  if (!testing_postgresql()) must(client_of(url)({std::string(trim(embedded::sequence_id_sql))}));
}

void wait_until_settled(const SqlUrl& url) {
  const BackendPointer backend = backend_of(url);
  backend->keep_counters();
  const RecordStorePointer records = must(backend->open_records({.has_serials = true}));
  wait_until("the tables have settled", [&] { return !must(records->read()).server.is_settling; });
}

}  // namespace

bool testing_mysql() {
  return variable("TEST_SQL_SERVER") == "mysql";
}
bool testing_postgresql() {
  return variable("TEST_SQL_SERVER") == "postgresql" || testing_pgbouncer();
}
bool testing_pgbouncer() {
  return variable("TEST_SQL_SERVER") == "pgbouncer";
}
std::string mysqld_path() {
  return variable("TEST_MYSQLD");
}

SqlClient client_of(const SqlUrl& url) {
  const auto last_of = [](const auto& connection) -> SqlClient {
    return [connection](const std::vector<std::string>& statements) -> Result<Rows> {
      return TRY(connection->send(statements)).back();
    };
  };
  if (!testing_postgresql()) return last_of(std::make_shared<mysql::Connection>(url));
  return last_of(std::make_shared<postgresql::Connection>(
      SqlUrl{url.user,
             url.password,
             {{server_host(), url.hosts.at(0).port}},
             url.database.empty() ? "postgres" : url.database,
             {},
             url.timeout}));
}

SqlServer& SqlServer::shared() {
  static SqlServer server;
  if (!server.is_running()) server.start();  // After a test that failed midway.
  return server;
}

SqlServer::SqlServer(Args options, Args launcher)
    : options_(std::move(options)), launcher_(std::move(launcher)) {
  copy_new_data_dir(dir_ / "data");
  dir_.write("init.sql", fmt::format("SET sql_log_bin = 0;\n"
                                     "CREATE USER leaf@'127.0.0.1' IDENTIFIED BY '{}';\n"
                                     "GRANT ALL ON *.* TO leaf@'127.0.0.1' WITH GRANT OPTION;\n",
                                     sql_password));
  if (testing_pgbouncer())
    pgbouncer_.emplace(pgbouncer_command(dir_, server_host(), port_, sql_password));
  start();
  dir_.write("init.sql", "");
}

// After SIGKILL, PostgreSQL would leave a segment of shared memory behind.
SqlServer::~SqlServer() {
  if (!testing_postgresql()) return;
  signal(SIGCONT);
  process_->signal(SIGQUIT);
  process_->wait();
}

void SqlServer::kill() {
  testing_postgresql() ? signal_all(*process_, SIGKILL) : process_->kill();
}

void SqlServer::stop() {
  process_->signal(testing_postgresql() ? SIGINT : SIGTERM);
  process_->wait();
}

Snapshot SqlServer::take_snapshot() {
  auto snapshot = std::make_shared<TempDir>();
  signal(SIGSTOP);
  must_run({"cp", "-aT", "--sparse=always", data_dir(), snapshot->path()});
  signal(SIGCONT);
  return snapshot;
}

void SqlServer::put_back(const Snapshot& snapshot) {
  kill();
  // MariaDB takes a table's creation time from its .frm file, so one that is the same stays.
  must_run({"sh", "-ec", R"(cd "$1"; find . -type f | while read -r file; do
      case $file in *.frm) [ ! "$file" -nt "$0/$file" ] && [ -e "$0/$file" ] && continue; esac
      echo "$file"; done | xargs -r rm; cp -anT "$0" . || true)",
            snapshot->path(), data_dir()});
  start();
}

void SqlServer::signal(int number) {
  testing_postgresql() ? signal_all(*process_, number) : process_->signal(number);
}

void SqlServer::start(const Args& more_options) {
  const Args command =
      testing_postgresql()
          ? postgresql_command(dir_, port_, launcher_)
          : launcher_ +
                server_command(testing_mysql() ? mysqld_path() : MARIADBD_PATH, dir_ / "data") +
                Args{"--bind-address=127.0.0.1",    fmt::format("--port={}", port_),
                     "--socket=" + dir_ / "socket", "--init-file=" + dir_ / "init.sql",
                     "--loose-mysqlx=OFF",          "--performance-schema=OFF"};
  process_.emplace(command + options_ + more_options);
  wait_until("the SQL server answers", [&] {
    if (process_->has_ended()) throw std::runtime_error("no SQL server: " + process_->output());
    return static_cast<bool>(client_of(url())({"SELECT 1"}));
  });
}

Rows SqlServer::run(const std::vector<std::string>& statements, const std::string& database) const {
  return must(client_of(url(database))(statements));
}

SqlUrl SqlServer::url(const std::string& database) const {
  return {.user = "leaf",
          .password = sql_password,
          .hosts = {{"127.0.0.1", port_}},
          .database = database,
          .ssl_ca = "",
          .timeout = 30s};
}

// Nodes do not use new tables for a second, so a server that is used again keeps some in advance.
SqlUrl SqlServer::take_new_database() {
  const std::size_t wanted = databases_made_ == 0 || testing_postgresql() ? 1 : 8;
  while (spare_databases_.size() < wanted) {
    spare_databases_.push_back(url(fmt::format("test{}", ++databases_made_)));
    create_schema(spare_databases_.back());
  }
  SqlUrl database = spare_databases_.front();
  spare_databases_.pop_front();
  wait_until_settled(database);
  return database;
}

void create_tables(const SqlUrl& url) {
  create_schema(url);
  wait_until_settled(url);
}

std::string url_text(const std::vector<std::uint16_t>& ports, const std::string& database) {
  return fmt::format("{}://leaf:{}@127.0.0.1:{}/{}", testing_postgresql() ? "postgresql" : "mysql",
                     sql_password, fmt::join(ports, ",127.0.0.1:"), database);
}

Database::Database(SqlServer& server) : url_(server.take_new_database()) {}

std::string Database::url_text(std::uint16_t port) const {
  return test::url_text({port == 0 ? url().hosts.at(0).port : port}, url().database);
}

Rows Database::run(const std::string& statement) {
  return must(client_({statement}));
}

std::int64_t Database::number(const std::string& query) {
  return integer(run(query).at(0).at(0));
}

void Database::add_tag(const std::string& tag, std::int64_t step, std::int64_t max_id) {
  run(fmt::format("INSERT INTO leaf_alloc (biz_tag, step, max_id) VALUES ({}, {}, {})",
                  sql_literal(tag), step, max_id));
}

void Database::rename_table(const std::string& from, const std::string& to) {
  run(fmt::format("ALTER TABLE {} RENAME TO {}", from, to));
}

void Database::add_numbered_tags(int count) {
  run("INSERT INTO leaf_alloc (biz_tag, step) "
      "WITH RECURSIVE digit (n) AS (SELECT 0 UNION SELECT n + 1 FROM digit WHERE n < 9) "
      "SELECT CONCAT('tag', a.n, b.n, c.n, d.n, e.n), 10 FROM digit a, digit b, digit c, digit d, "
      "digit e ORDER BY 1 LIMIT " +
      std::to_string(count));
}

std::int64_t Database::max_id(const std::string& tag) {
  return number("SELECT max_id FROM leaf_alloc WHERE biz_tag = " + sql_literal(tag));
}

std::string dump_database(const SqlUrl& url, const Args& options) {
  if (testing_postgresql())
    return must_run(client_command("pg_dump", url) + Args{"--clean", "--if-exists"} + options);
  return must_run(client_command("mariadb-dump", url) + Args{"--single-transaction"} + options);
}

void load_dump(const SqlUrl& url, const std::string& dump) {
  const TempDir dir;
  const Args command = Args{"sh", "-c", R"(exec "$@" < "$0")", dir.write("dump.sql", dump)} +
                       (testing_postgresql() ? client_command("psql", url) +
                                                   Args{"--no-psqlrc", "--set=ON_ERROR_STOP=1"}
                                             : client_command("mariadb", url));
  must_run(command);
}

Result<std::int64_t> draw_ticket(SqlSession& session, const std::string& name) {
  const auto rows =
      session.run({"REPLACE INTO sequence_id (service_name) VALUES (" + mysql::literal(name) + ")",
                   "SELECT LAST_INSERT_ID()"});
  if (!rows) return rows.error();
  return integer(rows->at(0).at(0));
}

}  // namespace leafd::test
