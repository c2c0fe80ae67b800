#include "stores/mysql/parts.h"

#include "embedded.h"

namespace leafd::mysql {
namespace {

// A table is not used within this time of its creation. Creation times have a resolution of one
// second, so after a little longer than that, a table that replaces it is sure to have a different
// time. A time far in the future means that the clock was set back, and is no reason to wait.
constexpr std::int64_t settling_us = 1'200'000;

// An expression for the Unix second at which a table was created, or NULL if there is none.
std::string creation_time(std::string_view table) {
  return "(" + select_about("COALESCE(FLOOR(UNIX_TIMESTAMP(create_time)), 0)", "tables", table) +
         ")";
}

// The copy of a table is the time of its creation.
class MysqlLink final : public SessionLink {
 public:
  using SessionLink::SessionLink;

  Result<Rows> transact(const std::vector<std::string>& writes, const std::string& query) override {
    std::vector<std::string> all{begin_transaction};
    all.insert(all.end(), writes.begin(), writes.end());
    all.insert(all.end(), {query, commit_transaction});
    // Galera can abort a transaction without reporting that, so the rows must still be there after.
    const bool reads_again = server().is_galera && !writes.empty();
    if (reads_again) all.push_back(query);
    std::vector<Rows> answers = TRY(run_once(all));
    Rows rows = std::move(answers.at(writes.size() + 1));
    if (reads_again)
      std::erase_if(rows,
                    [&](const Row& row) { return std::ranges::count(answers.back(), row) == 0; });
    return rows;
  }

  Result<std::optional<std::int64_t>> assign(const Assignment& assignment) override {
    const auto& [before, table, column, value, condition, after] = assignment;
    std::vector<std::string> all = before;
    // For the same reason, each statement commits by itself on Galera.
    if (!server().is_galera) all.insert(all.begin(), begin_transaction);
    all.insert(all.end(), {fmt::format("UPDATE {} SET {} = LAST_INSERT_ID({}) WHERE {}", table,
                                       column, value, condition),
                           "SELECT ROW_COUNT(), LAST_INSERT_ID()", after, commit_transaction});
    const Row row = TRY(run_once(all)).at(all.size() - 3).at(0);
    return integer(row.at(0)) == 1 ? std::optional(integer(row.at(1))) : std::nullopt;
  }

  std::string literal(std::string_view bytes) const override { return mysql::literal(bytes); }
  std::string identifier(std::string_view name) const override { return mysql::identifier(name); }
  std::string bytes_of(std::string_view text) const override {
    return fmt::format("CONVERT({} USING utf8mb4)", text);
  }

  std::string insert_if_new(std::string_view rows, std::string_view /*key*/) const override {
    return fmt::format("INSERT IGNORE INTO {}", rows);
  }
  std::string insert_or_update(std::string_view rows, std::string_view /*key*/,
                               std::string_view changes) const override {
    return fmt::format("INSERT INTO {} ON DUPLICATE KEY UPDATE {}", rows, changes);
  }
  std::string proposed(std::string_view column) const override {
    return fmt::format("VALUES({})", column);
  }

  // A subquery of a write would lock the rows that it reads, out of turn.
  std::string value_of(std::string_view query, std::vector<std::string>& before) const override {
    before.push_back(fmt::format("{} INTO @leafd_value", query));
    return "@leafd_value";
  }

  std::string select_state(const TableNames& tables, std::string_view phase) const override {
    std::string statement = fmt::format("SELECT {}, {}", server_unix_us, phase);
    for (const std::string& table : tables) statement += ", " + creation_time(table);
    return statement;
  }

  TableState to_state(const Rows& rows) const override {
    const Row& row = rows.at(0);
    TableState state{.unix_us = integer(row.at(0)), .phase = integer(row.at(1))};
    for (std::size_t i = 2; i < row.size(); ++i) {
      state.copies.push_back(row[i] ? std::optional(integer(row[i])) : std::nullopt);
      state.is_settling =
          state.is_settling || std::abs(state.unix_us - integer(row[i]) * 1'000'000) < settling_us;
    }
    return state;
  }

  // A write must not read information_schema itself, because a replica that repeats the statement
  // would get another answer. The value of a variable is replicated.
  std::vector<std::string> pin(const TableNames& tables) const override {
    return {fmt::format("SELECT 1 FROM {} LIMIT 0", fmt::join(tables, ", ")),
            fmt::format("SET @leafd_copy = {}", joined(mapped(tables, creation_time), " + "))};
  }
  std::string pinned_copy(const TableNames& /*tables*/) const override { return "@leafd_copy"; }

  // A replayed binary log gives the tables their old creation times. But the server notes the true
  // time of each table's last write, which is then later than any that leaf_origin itself names.
  std::vector<std::string> select_server(std::string_view /*is_own_row*/) const override {
    return {
        "SELECT UNIX_TIMESTAMP()", "SHOW GLOBAL STATUS LIKE 'Uptime'",
        // MySQL 8 would otherwise answer from statistics that are up to a day old.
        "SET @unused = 0 /*!80003 , SESSION information_schema_stats_expiry = 0 */",
        fmt::format("SELECT UNIX_TIMESTAMP(), ({}) > (SELECT MAX(written) + 1 FROM leaf_origin)",
                    select_about("UNIX_TIMESTAMP(update_time)", "tables", "leaf_origin")),
        show_variables({"innodb_flush_log_at_trx_commit", "log_bin", "sync_binlog"})};
  }

  bool describe_server(std::span<const Rows> answers, guard::Server& server) override {
    // The start time is exact only if the uptime was read within one known second.
    const std::int64_t now = integer(answers[0].at(0).at(0));
    if (integer(answers[3].at(0).at(0)) != now) return false;
    const std::int64_t uptime = answers[1].empty() ? -1 : integer(answers[1].at(0).at(1));
    server.instance.started_ms = uptime < 0 ? 0 : (now - uptime) * 1000;

    for (const auto& [table, created] : server.instance.copies)
      server.copied_ms = std::max(server.copied_ms, created * 1000);
    // A member of a cluster may apply a write late, and what it loses, the others have.
    const bool is_cluster = server.member != 0;
    server.is_rewritten = !is_cluster && integer(answers[3].at(0).at(1)) == 1;
    Variables variables = to_variables(answers[4]);
    server.is_durable =
        is_cluster || (variables["innodb_flush_log_at_trx_commit"] == "1" &&
                       (variables["log_bin"] != "ON" || variables["sync_binlog"] == "1"));
    return true;
  }

  std::string write_marker() const override { return "UNIX_TIMESTAMP()"; }

  std::string released_copy(const TableNames& tables) const override {
    return fmt::format("GREATEST({}, {})", creation_time(tables.front()),
                       creation_time(tables.back()));
  }

  Status create_own_tables() override { return mysql::create_own_tables(*this); }

  std::string guard_tables_script() const override {
    return fmt::format("{}\n{}\n{}", embedded::leaf_origin_sql, embedded::leaf_node_sql,
                       embedded::leaf_stamp_sql);
  }
};

}  // namespace

SqlLinkPointer open_link(const Primary& primary) {
  return std::make_unique<MysqlLink>(primary);
}

// The name is compared with `=`, because MariaDB then answers without opening other tables, and
// matches the name in the table's own letter case.
std::string select_about(std::string_view columns, std::string_view view, std::string_view table) {
  return fmt::format(
      "SELECT {} FROM information_schema.{} WHERE table_schema = DATABASE() AND table_name = {}",
      columns, view, literal(table));
}

}  // namespace leafd::mysql
