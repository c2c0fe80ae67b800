#include "stores/mysql/parts.h"

#include <algorithm>
#include <mutex>

#include "base/log.h"
#include "base/text.h"

namespace leafd::mysql {
namespace {

// A member that is cut off from the majority still reports itself as ONLINE, so this also checks
// that it can reach more than half of the group.
constexpr const char* is_in_group =
    "SELECT SUM(member_id = @@server_uuid AND member_state = 'ONLINE') AND SUM(member_state <> "
    "'UNREACHABLE') * 2 > COUNT(*) FROM performance_schema.replication_group_members";

constexpr const char* galera_status =
    "SHOW GLOBAL STATUS WHERE Variable_name IN ('wsrep_ready', 'wsrep_cluster_state_uuid')";

// Checks in every round trip that the server is a writable primary, from which it is safe to
// reserve. A server's role can change at any time, and a proxy can put another server behind the
// connection.
class RoleCheckedConnection final : public CheckedConnection {
 public:
  explicit RoleCheckedConnection(SqlUrl url) : connection_(std::move(url)) {}

  Result<std::vector<Rows>> send(const std::vector<std::string>& statements) override {
    if (checks_.empty()) TRY(discover());
    std::vector<std::string> all = checks_;
    all.insert(all.end(), statements.begin(), statements.end());
    std::vector<Rows> answers = TRY(connection_.send(all));
    TRY(judge(answers));
    answers.erase(answers.begin(), answers.begin() + std::ssize(checks_));
    return answers;
  }

  SqlFault last_fault() const override { return connection_.last_fault(); }
  ServerIdentity server() const override { return identity_; }

 private:
  enum class Kind { unchecked, may_be_replica, group_member, galera_member };

  // Finds out how the server is replicated, and sets the session variables that this requires.
  Status discover() {
    TRY(learn());

    // The checks run once before any write, because a write to a stale member would keep that
    // member from rejoining its group.
    Result<std::vector<Rows>> answers = connection_.send(checks_);
    const bool lacks_grant = last_fault() == SqlFault::no_privilege;
    const bool is_unsupported = last_fault() == SqlFault::unsupported;
    if (kind_ == Kind::may_be_replica && (lacks_grant || is_unsupported)) {
      static std::once_flag told;
      std::call_once(told, [&] {
        if (lacks_grant) {
          logger().info("{} lacks the grant to see replication, so only read_only marks a replica",
                        describe(connection_.url()));
        } else {
          logger().warn("{} cannot show its replication, so only read_only marks a replica",
                        describe(connection_.url()));
        }
      });
      kind_ = Kind::unchecked;
      identity_.hides_replication = true;
      checks_.pop_back();
      answers = connection_.send(checks_);
    }
    return judge(TRY(answers));
  }

  Status learn() {
    const auto shown = TRY(connection_.send({show_variables(
        {"server_id", "server_uuid", "port", "hostname", "group_replication_group_name", "wsrep_on",
         "wsrep_provider", "innodb_read_only", "replica_net_timeout", "version"})}));
    Variables variables = to_variables(shown.front());
    is_mariadb_ = variables["version"].find("MariaDB") != std::string::npos;

    const std::string server = fmt::format("{} {} {}", variables["server_id"],
                                           variables["server_uuid"], variables["port"]);
    name_ = server + ' ' + variables["hostname"];
    // An Aurora reader has only innodb_read_only on.
    checks_ = {fmt::format(
        "SELECT @@read_only, CONCAT_WS(' ', @@GLOBAL.server_id, {}, @@port, @@hostname), {}",
        variables["server_uuid"].empty() ? "''" : "@@server_uuid",
        variables.contains("innodb_read_only") ? "@@innodb_read_only" : "0")};

    // In a cluster, reads must wait for earlier commits. A stale read would show a counter below
    // the node's mark, which looks like a loss.
    if (const std::string& group = variables["group_replication_group_name"]; !group.empty()) {
      kind_ = Kind::group_member;
      identity_ = {.origin = checksum(group), .is_cluster = true, .member = checksum(name_)};
      checks_.emplace_back(is_in_group);
      const char* wait = "/*!80014 SET SESSION group_replication_consistency = 'BEFORE' */";
      return connection_.send({wait}, /*is_alone=*/true).status();
    }
    // Percona XtraDB Cluster has no global wsrep_on.
    const std::string& provider = variables["wsrep_provider"];
    const bool is_percona =
        !variables.contains("wsrep_on") && !provider.empty() && provider != "none";
    if (is_percona || variables["wsrep_on"] == "ON") return learn_galera();
    // The origin leaves out the host name, because a container gets a new one at each start.
    identity_.origin = checksum(server);
    if (connection_.url().allow_replica) return {};
    kind_ = Kind::may_be_replica;
    if (is_mariadb_) {
      checks_.emplace_back("SHOW ALL SLAVES STATUS");  // The usual statement omits named sources.
    } else {
      checks_.emplace_back(variables.contains("replica_net_timeout") ? "SHOW REPLICA STATUS"
                                                                     : "SHOW SLAVE STATUS");
    }
    return {};
  }

  // Unrelated Galera clusters often share the default name, so the origin comes from the state
  // UUID.
  Status learn_galera() {
    kind_ = Kind::galera_member;
    checks_.emplace_back(galera_status);
    const auto shown = TRY(connection_.send({galera_status, "SET SESSION wsrep_sync_wait = 1"}));
    identity_.origin = checksum(to_variables(shown.front())["wsrep_cluster_state_uuid"]);
    identity_.is_cluster = identity_.is_galera = true;
    identity_.member = checksum(name_);
    return {};
  }

  // Takes the results of `checks_`, and fails if the server must not be used.
  Status judge(std::span<const Rows> answers) const {
    const auto unfit = std::bind_front(not_primary, std::cref(connection_.url()));
    const Error replaced = unfit("has become another server behind the same connection; retry");
    if (answers[0].at(0).at(1) != name_) return replaced;
    const auto& read_only = answers[0].at(0).at(0);
    if ((read_only != "0" && read_only != "OFF") || answers[0].at(0).at(2) != "0")
      return unfit("is read-only; name the primary in `db`");
    if (kind_ == Kind::unchecked) return {};

    const Rows& rows = answers[1];
    if (kind_ == Kind::group_member && rows.at(0).at(0) != "1") {
      return unfit(
          "is outside its replication group, or cut off from the majority; have it rejoin");
    }
    if (kind_ == Kind::galera_member) {
      Variables status = to_variables(rows);
      if (status["wsrep_ready"] != "ON")
        return unfit("is cut off from its Galera cluster; have it rejoin");
      if (checksum(status["wsrep_cluster_state_uuid"]) != identity_.origin) return replaced;
    }
    if (kind_ == Kind::may_be_replica &&
        std::ranges::any_of(rows, std::bind_front(&RoleCheckedConnection::is_replicating, this))) {
      return unfit(
          "is a replica; name the primary in `db`, or set db_allow_replica if only this server is "
          "ever written to");
    }
    return {};
  }

  bool is_replicating(const Row& channel) const {
    // These are the positions of Slave_IO_Running and Slave_SQL_Running in the status row.
    const std::size_t receiver_runs = is_mariadb_ ? 12 : 10;
    const std::size_t applier_runs = receiver_runs + 1;
    return channel.at(receiver_runs) != "No" || channel.at(applier_runs) != "No";
  }

  Connection connection_;
  Kind kind_ = Kind::unchecked;
  bool is_mariadb_ = false;
  std::string name_;  // The server's ids, port and host name, as the first check returns them.
  ServerIdentity identity_;
  std::vector<std::string> checks_;
};

}  // namespace

SqlHosts hosts_of(const SqlUrl& url) {
  return {url, "read_only", [](const SqlUrl& own, std::int64_t /*session*/) {
            return std::make_unique<RoleCheckedConnection>(own);
          }};
}

}  // namespace leafd::mysql
