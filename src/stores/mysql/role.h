#pragma once

#include <span>

#include "stores/mysql/connection.h"

namespace leafd::mysql {

// Checks that the server at the other end of one connection is a writable primary, from which it is
// safe to reserve. Each connection of a Session has one. Not thread-safe.
class Role {
 public:
  // Finds out how the server is replicated, and sets the session variables that this requires.
  // Fails if the server is not a writable primary.
  static Result<Role> discover(Connection& connection);

  // The statements to put at the start of every round trip. They are repeated because a server's
  // role can change at any time, and a proxy can put another server behind the connection. judge()
  // takes their results, and fails if the server must not be used.
  const std::vector<std::string>& checks() const { return checks_; }
  Status judge(std::span<const Rows> answers) const;

  const ServerIdentity& identity() const { return identity_; }

 private:
  enum class Kind { unchecked, may_be_replica, group_member, galera_member };

  Status learn(Connection& connection);
  Status learn_galera(Connection& connection);
  bool is_replicating(const Row& channel) const;
  Error unfit(std::string_view reason) const;

  std::string server_;
  Kind kind_ = Kind::unchecked;
  bool is_mariadb_ = false;
  std::string name_;  // The server's ids, port and host name, as the first check returns them.
  ServerIdentity identity_;
  std::vector<std::string> checks_;
};

}  // namespace leafd::mysql
