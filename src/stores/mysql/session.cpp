#include "stores/mysql/session.h"

#include "base/clock.h"
#include "stores/mysql/primary_finder.h"

namespace leafd::mysql {

Session::Session(const MysqlUrl& url) : Session(std::make_shared<PrimaryFinder>(url)) {}

const MysqlUrl& Session::url() const {
  return finder_->url();
}

Result<std::vector<Rows>> Session::run_each(const std::vector<std::string>& statements) {
  constexpr int most_attempts = 5;
  for (int attempts = 1;; ++attempts) {
    const HostPort primary = TRY(finder_->primary());
    if (!connection_ || connection_->url().hosts.front() != primary) {
      connection_ = std::make_unique<Connection>(on_host(url(), primary));
      role_.reset();
    }
    const bool was_idle = role_.has_value();
    const Time began = Clock::now();
    Result<std::vector<Rows>> results = attempt(statements);
    if (results) return results;

    const Connection::Fault fault = connection_->last_fault();
    // Closing the connection releases any transaction or table lock that the failure left open.
    connection_.reset();
    // A connection that was idle may have died, or may lead to a server from which a virtual IP
    // address has since moved. A new connection fixes both, so a quick failure is retried.
    const bool was_stale = was_idle && is_outage(results.error()) && !results.needs_operator() &&
                           fault == Connection::Fault::other &&
                           Clock::now() - began < url().timeout;
    const bool may_pass = was_stale || fault == Connection::Fault::conflict;
    if (!may_pass || attempts == most_attempts) return results;
  }
}

Result<std::vector<Rows>> Session::run_once(const std::vector<std::string>& statements) {
  if (!connection_ || connection_->url().hosts.front() != TRY(finder_->primary()))
    return Error{ErrorCode::store_unavailable, "the database has just changed; retry"};
  Result<std::vector<Rows>> results = attempt(statements);
  if (!results) connection_.reset();
  return results;
}

Result<std::vector<Rows>> Session::attempt(const std::vector<std::string>& statements) {
  if (!role_) {
    role_ = TRY(Role::discover(*connection_));
    server_ = role_->identity();
    ++connections_;
  }
  std::vector<std::string> all = role_->checks();
  const auto checks = std::ssize(all);
  all.insert(all.end(), statements.begin(), statements.end());
  Result<std::vector<Rows>> results = connection_->send(all);
  if (!results) return results;
  TRY(role_->judge(*results));
  results->erase(results->begin(), results->begin() + checks);
  return results;
}

Result<Rows> Session::run(const std::vector<std::string>& statements) {
  std::vector<Rows> results = TRY(run_each(statements));
  return std::move(results.back());
}

Status Session::execute(const std::string& statement) {
  const Result<Rows> rows = run({statement});
  return rows.status();
}

}  // namespace leafd::mysql
