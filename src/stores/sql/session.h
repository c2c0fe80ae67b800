#pragma once

#include "base/random.h"
#include "stores/sql/link.h"
#include "stores/sql/primary_finder.h"

namespace leafd {

// Runs statements on the current primary, and reconnects when that changes. Each store instance and
// each link has a session of its own. Calls block, and one thread at a time may make them.
class SqlSession {
 public:
  // Sessions that share a finder agree on the primary, and share the threads that poll the hosts.
  explicit SqlSession(Primary finder) : finder_(std::move(finder)) {}
  explicit SqlSession(const SqlHosts& hosts) : finder_(std::make_shared<PrimaryFinder>(hosts)) {}

  // Like CheckedConnection::send(). The statements must be safe to run twice: they are sent again
  // after a deadlock or a cluster conflict, and when the connection turns out to have died while
  // idle.
  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements);
  // Like run_each(), but returns only the rows of the last statement.
  Result<Rows> run(const std::vector<std::string>& statements);
  Status execute(const std::string& statement) { return run({statement}).status(); }
  // Like run_each(), but only on the connection that gave the last answer, and only once.
  Result<std::vector<Rows>> run_once(const std::vector<std::string>& statements);

  const SqlUrl& url() const { return finder_->url(); }
  // The server that gave the last answer.
  const ServerIdentity& server() const { return server_; }
  // How often an answer has come from a new connection, or from a server that has restarted.
  std::int64_t connections() const { return connections_; }

 private:
  Result<std::vector<Rows>> attempt(const std::vector<std::string>& statements);

  Primary finder_;
  std::int64_t number_ = static_cast<std::int64_t>(secure_random() >> 1);
  HostPort host_;
  std::unique_ptr<CheckedConnection> connection_;
  bool has_answered_ = false;  // This is about the present connection.
  ServerIdentity server_;
  std::int64_t connections_ = 0;
};

// The part of a link that is the same for all database servers.
class SessionLink : public SqlLink {
 public:
  explicit SessionLink(Primary primary) : session_(std::move(primary)) {}

  Result<std::vector<Rows>> run_each(const std::vector<std::string>& statements) final {
    return session_.run_each(statements);
  }
  ServerIdentity server() const final { return session_.server(); }
  std::int64_t connection() const final { return session_.connections(); }

 protected:
  Result<std::vector<Rows>> run_once(const std::vector<std::string>& statements) final {
    return session_.run_once(statements);
  }

 private:
  SqlSession session_;
};

}  // namespace leafd
