#pragma once

#include <span>

#include "schemes/segment/range_store.h"
#include "stores/mysql/connection.h"

namespace leafd::mysql {

// Which server is at the end of a connection.
struct ServerIdentity {
  // All members of a cluster have the same origin, because none can lack a commit.
  Origin origin = no_origin;
  Origin former_origin = no_origin;  // See StoreView.
  bool is_cluster = false;
  bool is_galera = false;
  std::int64_t member = 0;  // Tells the members of a cluster apart. It is 0 outside one.
};

// Tells whether the server at the end of one connection is fit to reserve from.
class Role {
 public:
  // Learns how the server is replicated, and sets the connection up to match.
  static Result<Role> discover(Connection& connection);

  // A role can change at any time, and a proxy can put another server behind the connection, so
  // these go with every round trip. judge() reads their rows.
  const std::vector<std::string>& checks() const { return checks_; }
  Status judge(std::span<const Rows> answers) const;

  const ServerIdentity& identity() const { return identity_; }
  // The user may not ask whether the server replicates.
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
  std::string name_;  // As the first check gives it.
  ServerIdentity identity_;
  std::vector<std::string> checks_;
};

}  // namespace leafd::mysql
