#pragma once

#include <deque>

#include "stores/mysql/session.h"
#include "support/loopback.h"
#include "support/process.h"

namespace leafd::test {

// Tests use MariaDB, or the mysqld that TEST_MYSQLD names if TEST_SQL_SERVER is "mysql".
bool testing_mysql();
std::string mysqld_path();

inline constexpr const char* sql_password = "s3cret-pw";

// A real server with its own files and port, and the user `leaf`, who may do anything.
class SqlServer {
 public:
  // One for all tests that need no special options. A test that stops it starts it again.
  static SqlServer& shared();

  explicit SqlServer(Args options = {});

  // Returns once it answers.
  void start(const Args& more_options = {});
  bool is_running() { return !process_->has_ended(); }
  void kill() { process_->kill(); }
  void signal(int number) { process_->signal(number); }

  std::uint16_t port() const { return port_; }
  std::string data_dir() const { return dir_ / "data"; }
  // Whatever the server's role. Returns the rows of the last statement.
  mysql::Rows run(const std::vector<std::string>& statements) const;
  MysqlUrl url(const std::string& database = "") const;
  // It has leafd's tables, and no rows.
  MysqlUrl take_new_database();

 private:
  const Args options_;
  const std::uint16_t port_ = free_port();
  TempDir dir_;
  std::optional<Process> process_;
  int databases_made_ = 0;
  std::deque<MysqlUrl> spare_databases_;
};

// For --db: the test user, on each of these ports.
std::string url_text(const std::vector<std::uint16_t>& ports, const std::string& database);

// Creates leafd's tables, and returns once they are old enough for a node to use them.
void create_tables(const MysqlUrl& url);

// With the programs that an operator would use.
std::string dump_database(const MysqlUrl& url);
void load_dump(const MysqlUrl& url, const std::string& dump);

// A new database with leafd's tables.
class Database {
 public:
  explicit Database(SqlServer& server = SqlServer::shared());

  const MysqlUrl& url() const { return session_.url(); }
  mysql::Primary primary() const { return {url()}; }
  // For --db. With a port, it leads through the proxy there.
  std::string url_text(std::uint16_t port = 0) const;

  mysql::Rows run(const std::string& statement);
  std::int64_t number(const std::string& query);

  void add_tag(const std::string& tag, std::int64_t step, std::int64_t max_id = 1);
  // tag00000 to tag99999.
  void add_100k_tags();
  std::int64_t max_id(const std::string& tag);
  std::string dump() const { return dump_database(url()); }
  void load(const std::string& dump) const { load_dump(url(), dump); }

 private:
  mysql::Session session_;
};

// Draws one ticket from the stub table, as older programs do.
Result<std::int64_t> draw_ticket(mysql::Session& session, const std::string& name);

}  // namespace leafd::test
