#pragma once

#include <span>

#include "segment/range_store.h"
#include "store/mysql/connection.h"

namespace leafd::mysql {

// Tells whether the server at the end of one connection is fit to reserve from.
class Role {
 public:
  // Learns how the server is replicated, and sets the connection up to match.
  static Result<Role> discover(Connection& connection);

  // A role can change at any time, so these go with every round trip. judge() reads their rows.
  const std::vector<std::string>& checks() const { return checks_; }
  Status judge(std::span<const Rows> answers) const;

  // All members of a cluster have the same origin, because none can lack a commit.
  bool is_cluster() const { return kind_ == Kind::group_member || kind_ == Kind::galera_member; }
  // The user may not ask whether the server replicates.
  bool is_blind() const { return is_blind_; }
  Origin origin() const { return origin_; }

 private:
  enum class Kind { unchecked, may_be_replica, group_member, galera_member };

  Status learn(Connection& connection);
  Error unfit(std::string_view reason) const;

  std::string server_;
  Kind kind_ = Kind::unchecked;
  bool is_blind_ = false;
  Origin origin_ = no_origin;
  std::vector<std::string> checks_{"SELECT @@read_only"};
};

}  // namespace leafd::mysql
