#include "stores/postgresql/parts.h"

namespace leafd::postgresql {

Result<std::vector<Finding>> PostgresqlTable::examine_table(SqlLink& link,
                                                            const Layout& layout) const {
  const Rows keys = TRY(link.run(fmt::format(
      "SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] "
      "WHERE indrelid = {} AND indisunique AND indnkeyatts = 1 AND attname = 'biz_tag'",
      table_oids({name()}))));
  return std::vector{judge_columns(link, layout, /*has_unique_key=*/!keys.empty())};
}

Result<std::vector<Finding>> PostgresqlTable::examine_server(SqlLink& link) const {
  const Rows facts = TRY(link.run(
      "SELECT current_setting('fsync')::boolean, current_setting('synchronous_standby_names') <> "
      "'' AND current_setting('synchronous_commit') <> 'local', EXISTS (TABLE "
      "pg_stat_replication)"));
  Finding durability{ok, "durability", "every commit of leafd's is synced"};
  if (facts.at(0).at(0) != "1") {
    durability.level = warning;
    durability.text = "a crash can lose reservations, and so repeat IDs; set fsync=on";
  }
  Finding replication{ok, "replication", "none: no standby is connected"};
  if (facts.at(0).at(1) == "1") {
    replication.text = "every commit waits for a synchronous standby";
  } else if (facts.at(0).at(2) == "1") {
    replication.level = warning;
    replication.text =
        "every standby is asynchronous, and promoting one can lose reservations; set "
        "synchronous_standby_names, or size segment.safety_gap by docs/guarantees.md";
  }
  return std::vector{durability, replication};
}

}  // namespace leafd::postgresql
