#include "stores/postgresql/parts.h"

#include "base/text.h"

namespace leafd::postgresql {
namespace {

// A pooler may give us a session in which another client has changed settings, so each round trip
// first resets them. The read-only setting is reset in a transaction of its own, because it takes
// effect only at the next BEGIN. BEGIN READ WRITE is no way round that: it would also write to a
// server that is meant to be read-only.
const std::vector<std::string> begin_afresh{"BEGIN",
                                            "RESET default_transaction_read_only",
                                            "COMMIT",
                                            "BEGIN ISOLATION LEVEL READ COMMITTED",
                                            "SET LOCAL statement_timeout TO DEFAULT",
                                            "SET LOCAL SESSION AUTHORIZATION DEFAULT",
                                            "SET LOCAL role TO DEFAULT",
                                            "SET LOCAL search_path TO DEFAULT",
                                            "SET LOCAL synchronous_commit TO DEFAULT"};

// The lock timeout keeps a locked row from blocking a worker for long. It is below the usual
// deadlock_timeout, so that in a deadlock with a restore, we give way. Only a warning tells of a
// commit that has missed its standby. With row_security off, a query that a policy would filter
// fails instead. With synchronous_commit off, a crash would lose confirmed commits.
constexpr const char* safe_settings =
    "SELECT set_config('lock_timeout', '900ms', TRUE), set_config('client_min_messages', "
    "'warning', TRUE), set_config('row_security', 'off', TRUE), CASE "
    "current_setting('synchronous_commit') WHEN 'off' THEN "
    "set_config('synchronous_commit', 'on', TRUE) END";

std::string select_role(const std::string& counter_table) {
  const std::string tables = own_table_oids(counter_table);
  return fmt::format(
      "SELECT {0}, {1}, current_setting('transaction_read_only')::boolean, EXISTS (SELECT FROM "
      "pg_subscription_rel WHERE srrelid IN ({2})), (SELECT min(oid::regclass::text) FROM pg_class "
      "WHERE oid IN ({2}) AND relpersistence = 'u'), (SELECT min(relname::text) FROM pg_class "
      "WHERE oid IN ({2}) AND relpersistence = 't')",
      server_name, unix_us_of("pg_postmaster_start_time()"), tables);
}

class RoleCheckedConnection final : public CheckedConnection {
 public:
  RoleCheckedConnection(const SqlUrl& url, const std::string& counter_table, std::int64_t session)
      : url_(url), select_role_(select_role(counter_table)), session_(session), connection_(url) {}

  Result<std::vector<Rows>> send(const std::vector<std::string>& statements) override {
    std::vector<std::string> all = begin_afresh;
    all.emplace_back(safe_settings);
    all.push_back(select_role_);
    const auto checks = std::ssize(all);
    all.insert(all.end(), statements.begin(), statements.end());
    // A commit that waits for a standby or a disk outlives its connection, and keeps this lock. So
    // a session leaves at most one backend behind, however often it tries again.
    const std::size_t lock_place = all.size();
    all.push_back(fmt::format(
        "SELECT pg_advisory_xact_lock({}) WHERE txid_current_if_assigned() IS NOT NULL", session_));
    all.emplace_back("COMMIT");
    Result<std::vector<Rows>> sent = connection_.send(all);
    if (last_fault() == SqlFault::lock_timeout && connection_.answered() == lock_place) {
      return Error{
          ErrorCode::store_unavailable,
          "{} has not finished an earlier commit; check its synchronous standby and its disk",
          describe(url_)};
    }
    std::vector<Rows> answers = TRY(std::move(sent));
    TRY(judge(answers.at(checks - 1).at(0)));
    answers.resize(lock_place);
    answers.erase(answers.begin(), answers.begin() + checks);
    return answers;
  }

  SqlFault last_fault() const override { return connection_.last_fault(); }
  ServerIdentity server() const override { return server_; }

 private:
  Status judge(const Row& role) {
    if (!role.at(0)) return not_primary(url_, "is a standby; name the primary in `db`");
    if (role.at(2) == "1") return not_primary(url_, "is read-only; name the primary in `db`");
    if (role.at(3) == "1" && !url_.allow_replica) {
      return not_primary(
          url_,
          "gets leafd's tables by logical replication; name the primary in `db`, or set "
          "db_allow_replica if only this server is ever written to");
    }
    if (const std::optional<std::string>& unlogged = role.at(4)) {
      return Error{
          ErrorCode::unsafe_store,
          "a table of {} is unlogged, so a crash would empty it; run ALTER TABLE {} SET LOGGED",
          describe(url_), *unlogged};
    }
    if (const std::optional<std::string>& temporary = role.at(5)) {
      return Error{ErrorCode::store_unavailable,
                   "another client has left a temporary table {} in a pooled session of {}, which "
                   "hides the real one; give leafd a user of its own",
                   in_quotes(*temporary), describe(url_)};
    }
    const std::int64_t former = server_.origin;
    server_ = {.origin = checksum(role.at(0).value_or("")), .started = integer(role.at(1))};
    if (former == ServerIdentity().origin || former == server_.origin) return {};
    return not_primary(url_, "has become another server behind the same connection; retry");
  }

  const SqlUrl url_;
  const std::string select_role_;
  const std::int64_t session_;
  Connection connection_;
  ServerIdentity server_;
};

}  // namespace

SqlHosts hosts_of(const SqlUrl& url, const std::string& counter_table) {
  return {url, "default_transaction_read_only",
          [counter_table](const SqlUrl& own, std::int64_t session) {
            return std::make_unique<RoleCheckedConnection>(own, counter_table, session);
          }};
}

std::string own_table_oids(const std::string& counter_table) {
  return table_oids({counter_table, "leaf_origin", "leaf_node", "leaf_stamp", "leaf_tag_option",
                     "leaf_layout", "leaf_worker", "leaf_code", "leaf_serial", "leaf_serial_key"});
}

}  // namespace leafd::postgresql
