#include "stores/mysql/parts.h"

#include <fmt/core.h>

namespace leafd::mysql {
namespace {

class Examiner final : public ServerCheckup {
 public:
  Examiner(const Primary& primary, const TableShape& shape)
      : ServerCheckup(primary, shape.name), shape_(shape) {}

 private:
  Status check_table(const Layout& layout) override {
    const std::string of_table =
        "WHERE table_schema = DATABASE() AND table_name = " + literal(shape_.name);
    const auto answers = TRY(session_.run_each({
        "SELECT engine FROM information_schema.tables " + of_table,
        fmt::format("SELECT data_type FROM information_schema.columns {} AND column_name = {}",
                    of_table, literal(shape_.counter_column)),
        fmt::format("SELECT 1 FROM information_schema.statistics {} AND non_unique = 0 GROUP "
                    "BY index_name HAVING MIN(column_name = {})",
                    of_table, literal(shape_.tag_column)),
    }));
    // If the table or its counter column is missing, the probes have already reported that.
    if (answers.at(0).empty() || answers.at(1).empty()) return {};

    const std::string table = identifier(shape_.name);
    const std::optional<std::string>& engine = answers.at(0).at(0).at(0);
    if (!engine) {
      note(warning, "schema",
           fmt::format("{} is a view, so its keys and engine cannot be checked, and a "
                       "restore of its table alone may go unnoticed; if you can, set {} to "
                       "the table behind it",
                       table, shape_.setting));
      return {};
    }
    const std::string type = answers.at(1).at(0).at(0).value_or("");
    if (answers.at(2).empty()) {
      note(failure, "schema",
           fmt::format("a tag can have two rows; run ALTER TABLE {} ADD UNIQUE ({})", table,
                       identifier(shape_.tag_column)));
    } else if (layout.highest_counter < int64_max) {
      note(warning, "schema",
           fmt::format("{} is of type {}, which fills up; alter it to BIGINT",
                       identifier(shape_.counter_column), type));
    } else {
      note(ok, "schema", "tags have a unique key and a counter of 64 bits");
    }

    if (engine == "InnoDB") {
      note(ok, "engine", *engine);
    } else {
      note(warning, "engine",
           fmt::format("{} can lose reservations in a crash; run ALTER TABLE {} ENGINE = InnoDB",
                       *engine, table));
    }
    return {};
  }

  Status check_server() override {
    const auto answers = TRY(session_.run_each(
        {show_variables({"innodb_flush_log_at_trx_commit", "log_bin", "sync_binlog"}),
         "SHOW GLOBAL STATUS WHERE Variable_name IN ('Rpl_semi_sync_master_status', "
         "'Rpl_semi_sync_source_status')"}));
    Variables variables = to_variables(answers.at(0));
    const bool has_binlog = variables["log_bin"] == "ON";
    if (variables["innodb_flush_log_at_trx_commit"] != "1") {
      note(
          warning, "durability",
          "a crash can lose reservations, and so repeat IDs; set innodb_flush_log_at_trx_commit=1");
    } else if (has_binlog && variables["sync_binlog"] != "1") {
      note(warning, "durability",
           "a crash can lose reservations from the binary log; set sync_binlog=1");
    } else {
      note(ok, "durability", "every commit is synced");
    }

    if (session_.server().hides_replication) {
      note(warning, "replication",
           "the user cannot tell a writable replica from a primary; if the server has such "
           "replicas, grant it REPLICATION CLIENT, or SLAVE MONITOR on MariaDB");
    }
    if (session_.server().is_cluster) {
      note(ok, "replication", "a cluster, whose failovers lose no commit");
    } else if (!has_binlog) {
      note(ok, "replication", "none: the server has no binary log");
    } else if (!answers.at(1).empty() && answers.at(1).at(0).at(1) == "ON") {
      note(ok, "replication", "semi-synchronous, for as long as a replica keeps up");
    } else {
      note(warning, "replication",
           "any replica is asynchronous, and promoting it can lose reservations; use "
           "semi-synchronous or Group Replication, or size segment.safety_gap by "
           "docs/guarantees.md");
    }
    return {};
  }

  const TableShape& shape_;
};

}  // namespace

std::vector<Finding> examine(const Primary& primary, const TableShape& table, const Probe& probe) {
  return Examiner(primary, table).run(probe);
}

}  // namespace leafd::mysql
