#pragma once

#include <span>

#include "schemes/segment/range_store.h"
#include "stores/mysql/connection.h"

namespace leafd::mysql {

// Identifies the server at the other end of a connection.
struct ServerIdentity {
  // All members of a cluster have the same origin, because a failover among them loses no commit.
  Origin origin = no_origin;
  Origin former_origin = no_origin;  // See StoreView.
  bool is_cluster = false;
  bool is_galera = false;
  std::int64_t member = 0;  // Tells the members of a cluster apart. It is 0 outside one.
};

// Checks that the server at the other end of one connection is a writable primary, from which it is
// safe to reserve. A Session owns one for its current connection. Not thread-safe.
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
  // True if the database user lacks the grant to see whether the server is a replica.
  bool is_blind() const { return is_blind_; }

 private:
  enum class Kind { unchecked, may_be_replica, group_member, galera_member };

  Status learn(Connection& connection);
  Status learn_galera(Connection& connection);
  bool is_replicating(const Row& channel) const;
  Error unfit(std::string_view reason) const;

  std::string server_;
  Kind kind_ = Kind::unchecked;
  bool is_blind_ = false;
  bool is_mariadb_ = false;
  std::string name_;  // The server's ids, port and host name, as the first check returns them.
  ServerIdentity identity_;
  std::vector<std::string> checks_;
};

}  // namespace leafd::mysql
