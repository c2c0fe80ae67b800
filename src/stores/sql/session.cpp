#include "stores/sql/session.h"

namespace leafd {

Result<std::vector<Rows>> SqlSession::run_each(const std::vector<std::string>& statements) {
  constexpr int most_attempts = 5;
  for (int attempts = 1;; ++attempts) {
    const HostPort primary = TRY(finder_->primary());
    if (!connection_ || host_ != primary) {
      connection_ = finder_->hosts().connect(on_host(url(), host_ = primary), number_);
      has_answered_ = false;
    }
    const bool was_idle = has_answered_;
    const Time began = Clock::now();
    Result<std::vector<Rows>> results = attempt(statements);
    if (results) return results;

    const SqlFault fault = connection_->last_fault();
    // Closing the connection releases any transaction or table lock that the failure left open.
    connection_.reset();
    // A connection that was idle may have died, or may lead to a server from which a virtual IP
    // address has since moved. A new connection fixes both, so a quick failure is retried.
    const bool was_stale = was_idle && is_outage(results.error()) && !results.needs_operator() &&
                           fault == SqlFault::other && Clock::now() - began < url().timeout;
    const bool may_pass = was_stale || fault == SqlFault::conflict;
    if (!may_pass || attempts == most_attempts) return results;
  }
}

Result<std::vector<Rows>> SqlSession::run_once(const std::vector<std::string>& statements) {
  if (!connection_ || host_ != TRY(finder_->primary()))
    return Error{ErrorCode::store_unavailable, "the database has just changed; retry"};
  Result<std::vector<Rows>> results = attempt(statements);
  if (!results) connection_.reset();
  return results;
}

Result<std::vector<Rows>> SqlSession::attempt(const std::vector<std::string>& statements) {
  Result<std::vector<Rows>> results = connection_->send(statements);
  if (!results) return results;
  const ServerIdentity former = std::exchange(server_, connection_->server());
  if (!std::exchange(has_answered_, true) || former.started != server_.started) ++connections_;
  return results;
}

Result<Rows> SqlSession::run(const std::vector<std::string>& statements) {
  std::vector<Rows> results = TRY(run_each(statements));
  return std::move(results.back());
}

}  // namespace leafd
