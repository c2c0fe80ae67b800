#pragma once

#include "stores/mysql/role.h"

namespace leafd::mysql {

class PrimaryFinder;

// Runs statements on the current primary, and reconnects when that changes. Each store instance and
// each registry has a session of its own. Calls block, and one thread at a time may make them.
class Session {
 public:
  explicit Session(const MysqlUrl& url);
  // Sessions that share a finder agree on the primary, and share the threads that poll the hosts.
  explicit Session(std::shared_ptr<PrimaryFinder> finder) : finder_(std::move(finder)) {}

  // Like Connection::send(). The statements must be safe to run twice: they are sent again after a
  // deadlock or a cluster conflict, and when the connection turns out to have died while idle.
  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements);
  // Like run_each(), but returns only the rows of the last statement.
  Result<Rows> run(const std::vector<std::string>& statements);
  Status execute(const std::string& statement);
  // Like run_each(), but only on the connection that gave the last answer, and only once.
  Result<std::vector<Rows>> run_once(const std::vector<std::string>& statements);

  const MysqlUrl& url() const;
  // These describe the server that gave the last answer.
  const ServerIdentity& server() const { return server_; }
  bool is_blind_to_replication() const { return role_ && role_->is_blind(); }
  // How many connections it has opened so far.
  std::int64_t connections() const { return connections_; }

 private:
  Result<std::vector<Rows>> attempt(const std::vector<std::string>& statements);

  std::shared_ptr<PrimaryFinder> finder_;
  std::unique_ptr<Connection> connection_;
  std::optional<Role> role_;  // Set once the connection is known to be good.
  ServerIdentity server_;
  std::int64_t connections_ = 0;
};

}  // namespace leafd::mysql
