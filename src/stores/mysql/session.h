#pragma once

#include "stores/mysql/role.h"

namespace leafd::mysql {

class PrimaryFinder;

// Runs statements on the writable primary, wherever that is now. One thread at a time uses it.
class Session {
 public:
  explicit Session(const MysqlUrl& url);
  // For sessions that should agree on the primary, and share the work of watching it.
  explicit Session(std::shared_ptr<PrimaryFinder> finder) : finder_(std::move(finder)) {}

  // As Connection::send(). The statements must be safe to run twice: they are sent again after a
  // conflict, and when the connection turns out to have died while idle.
  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements);
  // The same, for the rows of the last statement alone.
  Result<Rows> run(const std::vector<std::string>& statements);
  Status execute(const std::string& statement);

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
