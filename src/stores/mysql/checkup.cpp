#include "stores/mysql/parts.h"

namespace leafd::mysql {
namespace {

Finding judge_durability(Variables variables) {
  using enum Finding::Level;
  if (variables["innodb_flush_log_at_trx_commit"] != "1") {
    return {
        warning, "durability",
        "a crash can lose reservations, and so repeat IDs; set innodb_flush_log_at_trx_commit=1"};
  }
  if (variables["log_bin"] != "ON" || variables["sync_binlog"] == "1")
    return {ok, "durability", "every commit is synced"};
  return {warning, "durability",
          "a crash can lose reservations from the binary log; set sync_binlog=1"};
}

}  // namespace

Result<std::vector<Finding>> MysqlTable::examine_table(SqlLink& link, const Layout& layout) const {
  const auto answers = TRY(link.run_each({
      select_about("engine", "tables", name()),
      fmt::format("{} AND non_unique = 0 GROUP BY index_name HAVING MIN(column_name = {})",
                  select_about("1", "statistics", name()), literal(shape_.tag_column)),
  }));
  if (answers.at(0).empty()) return {};  // It has been dropped since the probe.

  const std::string table = identifier(name());
  const std::optional<std::string>& engine = answers.at(0).at(0).at(0);
  if (!engine) {
    const std::string advice = fmt::format(
        "{} is a view, so its keys and engine cannot be checked, and a restore of its table alone "
        "may go unnoticed; if you can, set {} to the table behind it",
        table, shape_.setting);
    return std::vector{Finding{warning, "schema", advice}};
  }
  const Finding columns = judge_columns(link, layout, /*has_unique_key=*/!answers.at(1).empty());
  if (engine == "InnoDB") return std::vector{columns, Finding{ok, "engine", *engine}};
  const std::string advice = fmt::format(
      "{} can lose reservations in a crash; run ALTER TABLE {} ENGINE = InnoDB", *engine, table);
  return std::vector{columns, Finding{warning, "engine", advice}};
}

Result<std::vector<Finding>> MysqlTable::examine_server(SqlLink& link) const {
  const auto answers = TRY(
      link.run_each({show_variables({"innodb_flush_log_at_trx_commit", "log_bin", "sync_binlog"}),
                     "SHOW GLOBAL STATUS WHERE Variable_name IN ('Rpl_semi_sync_master_status', "
                     "'Rpl_semi_sync_source_status')"}));
  Variables variables = to_variables(answers.at(0));
  std::vector findings{judge_durability(variables)};
  const auto note = [&](Finding::Level level, const char* text) {
    findings.push_back({level, "replication", text});
  };
  if (link.server().hides_replication) {
    note(warning,
         "the user cannot tell a writable replica from a primary; if the server has such replicas, "
         "grant it REPLICATION CLIENT, or SLAVE MONITOR on MariaDB");
  }
  if (link.server().is_cluster) {
    note(ok, "a cluster, whose failovers lose no commit");
  } else if (variables["log_bin"] != "ON") {
    note(ok, "none: the server has no binary log");
  } else if (!answers.at(1).empty() && answers.at(1).at(0).at(1) == "ON") {
    note(ok, "semi-synchronous, for as long as a replica keeps up");
  } else {
    note(warning,
         "any replica is asynchronous, and promoting it can lose reservations; use "
         "semi-synchronous or Group Replication, or size segment.safety_gap by docs/guarantees.md");
  }
  return findings;
}

}  // namespace leafd::mysql
