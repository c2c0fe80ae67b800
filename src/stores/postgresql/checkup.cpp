#include "stores/postgresql/parts.h"

namespace leafd::postgresql {
namespace {

class Examiner final : public ServerCheckup {
  using ServerCheckup::ServerCheckup;

  Status check_table(const Layout& layout) override {
    const Rows keys = TRY(session_.run(
        {fmt::format("SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = "
                     "indkey[0] WHERE indrelid = {} AND indisunique AND indnkeyatts = 1 AND "
                     "attname = 'biz_tag'",
                     table_oids({table_}))}));
    if (keys.empty()) {
      note(failure, "schema",
           fmt::format("a tag can have two rows; run ALTER TABLE {} ADD UNIQUE (biz_tag)",
                       identifier(table_)));
    } else if (layout.highest_counter < int64_max) {
      note(warning, "schema", "max_id is of a type that fills up; alter it to BIGINT");
    } else {
      note(ok, "schema", "tags have a unique key and a counter of 64 bits");
    }
    return {};
  }

  Status check_server() override {
    const Rows facts = TRY(session_.run(
        {"SELECT current_setting('fsync')::boolean, current_setting('synchronous_standby_names') "
         "<> '' AND current_setting('synchronous_commit') <> 'local', EXISTS (TABLE "
         "pg_stat_replication)"}));
    if (facts.at(0).at(0) == "1") {
      note(ok, "durability", "every commit of leafd's is synced");
    } else {
      note(warning, "durability", "a crash can lose reservations, and so repeat IDs; set fsync=on");
    }
    if (facts.at(0).at(1) == "1") {
      note(ok, "replication", "every commit waits for a synchronous standby");
    } else if (facts.at(0).at(2) != "1") {
      note(ok, "replication", "none: no standby is connected");
    } else {
      note(warning, "replication",
           "every standby is asynchronous, and promoting one can lose reservations; set "
           "synchronous_standby_names, or size segment.safety_gap by docs/guarantees.md");
    }
    return {};
  }
};

}  // namespace

std::vector<Finding> examine(const Primary& primary, const std::string& table, const Probe& probe) {
  return Examiner(primary, table).run(probe);
}

}  // namespace leafd::postgresql
