#include "store/mysql/role.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>

#include "base/text.h"

namespace leafd::mysql {
namespace {

// A member that is cut off from the majority still calls itself online.
constexpr const char* is_in_group =
    "SELECT SUM(member_id = @@server_uuid AND member_state = 'ONLINE') "
    "AND SUM(member_state <> 'UNREACHABLE') * 2 > COUNT(*) "
    "FROM performance_schema.replication_group_members";

bool is_replicating(const Row& channel) {
  constexpr std::size_t receiver_runs = 10;
  constexpr std::size_t applier_runs = 11;
  return channel.at(receiver_runs) != "No" || channel.at(applier_runs) != "No";
}

}  // namespace

Result<Role> Role::discover(Connection& connection) {
  Role role;
  role.server_ = describe(connection.url());
  if (Status learnt = role.learn(connection); !learnt) return learnt.error();

  // Before any write: one to a stale member would keep it from rejoining its group.
  Result<std::vector<Rows>> answers = connection.send(role.checks_);
  if (!answers && role.kind_ == Kind::may_be_replica &&
      connection.last_fault() == Connection::Fault::no_privilege) {
    static std::once_flag told;
    std::call_once(told, [&] {
      spdlog::info("{} lacks the grant to see replication, so only read_only marks a replica",
                   role.server_);
    });
    role.kind_ = Kind::unchecked;
    role.is_blind_ = true;
    role.checks_.pop_back();
    answers = connection.send(role.checks_);
  }
  if (!answers) return answers.error();
  if (Status fit = role.judge(*answers); !fit) return fit.error();
  return role;
}

Status Role::learn(Connection& connection) {
  const auto shown = connection.send(
      {show_variables({"server_id", "server_uuid", "port", "group_replication_group_name",
                       "wsrep_on", "wsrep_cluster_name", "replica_net_timeout"})});
  if (!shown) return shown.error();
  Variables variables = to_variables(shown->front());

  // In a cluster, reads must wait for earlier commits, or the guard would see a counter go back.
  std::string read_fresh;
  if (const std::string& group = variables["group_replication_group_name"]; !group.empty()) {
    kind_ = Kind::group_member;
    origin_ = checksum(group);
    checks_.emplace_back(is_in_group);
    read_fresh = "/*!80014 SET SESSION group_replication_consistency = 'BEFORE' */";
  } else if (variables["wsrep_on"] == "ON") {
    kind_ = Kind::galera_member;
    origin_ = checksum(variables["wsrep_cluster_name"]);
    checks_.emplace_back("SHOW GLOBAL STATUS LIKE 'wsrep_ready'");
    read_fresh = "SET SESSION wsrep_sync_wait = 1";
  } else {
    origin_ = checksum(fmt::format("{} {} {}", variables["server_id"], variables["server_uuid"],
                                   variables["port"]));
    if (connection.url().allow_replica) return {};
    kind_ = Kind::may_be_replica;
    checks_.emplace_back(variables.contains("replica_net_timeout") ? "SHOW REPLICA STATUS"
                                                                   : "SHOW SLAVE STATUS");
    return {};
  }
  const auto set = connection.send({read_fresh});
  return set ? Status() : set.error();
}

Status Role::judge(std::span<const Rows> answers) const {
  const auto& read_only = answers[0].at(0).at(0);
  if (read_only != "0" && read_only != "OFF")
    return unfit("is read-only; name the primary in `db`");
  if (kind_ == Kind::unchecked) return {};

  const Rows& rows = answers[1];
  if (kind_ == Kind::group_member && rows.at(0).at(0) != "1") {
    return unfit("is outside its replication group, or cut off from the majority; have it rejoin");
  }
  if (kind_ == Kind::galera_member && rows.at(0).at(1) != "ON") {
    return unfit("is cut off from its Galera cluster; have it rejoin");
  }
  if (kind_ == Kind::may_be_replica && std::any_of(rows.begin(), rows.end(), is_replicating)) {
    return unfit(
        "is a replica; name the primary in `db`, or set db_allow_replica if only this "
        "server is ever written to");
  }
  return {};
}

Error Role::unfit(std::string_view reason) const {
  return {ErrorCode::not_primary, fmt::format("{} {}", server_, reason)};
}

}  // namespace leafd::mysql
