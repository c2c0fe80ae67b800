#include "store/mysql/schema.h"

#include <fmt/core.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "store/mysql/stub_store.h"

namespace leafd::mysql {
namespace {

constexpr const char* leaf_alloc_sql =
#include "embedded/leaf_alloc.sql.inc"
    ;
constexpr const char* sequence_id_sql =
#include "embedded/sequence_id.sql.inc"
    ;
constexpr std::array other_tables{
#include "embedded/leaf_alloc_stamp.sql.inc"
    ,
#include "embedded/leaf_layout.sql.inc"
    ,
#include "embedded/leaf_tag_option.sql.inc"
    ,
#include "embedded/leaf_worker.sql.inc"
};

Status create_counters(Session& session, const CounterTable& table, std::string_view sql,
                       const CounterTable& in_use) {
  Status alone = check_no_lookalike(session, table);
  if (alone) return session.execute(std::string(trim(sql)));
  return alone.failed_with(ErrorCode::misconfigured) && table.name != in_use.name ? Status()
                                                                                  : alone;
}

}  // namespace

Status create_schema(const MysqlUrl& url, const CounterTable& in_use) {
  MysqlUrl server = url;
  server.database.clear();
  Status status = Session(server).execute("CREATE DATABASE IF NOT EXISTS " +
                                          identifier(url.database) + " CHARACTER SET utf8mb4");
  if (!status) return status;
  Session session(url);
  const CounterTable leaf_alloc = in_use.is_stub ? leaf_alloc_table("leaf_alloc") : in_use;
  status =
      create_counters(session, leaf_alloc,
                      boost::replace_first_copy(std::string(leaf_alloc_sql), "EXISTS leaf_alloc",
                                                "EXISTS " + identifier(leaf_alloc.name)),
                      in_use);
  if (status) status = create_counters(session, to_counter_table({}), sequence_id_sql, in_use);
  for (const char* table : other_tables) {
    if (status) status = session.execute(std::string(trim(table)));
  }
  return status;
}

Status add_option_columns(const MysqlUrl& url) {
  Session session(url);
  for (const auto& [name, type] : {std::pair("clock_floor", "BOOLEAN"), {"safety_gap", "BIGINT"}}) {
    // MySQL has no ADD COLUMN IF NOT EXISTS.
    const Result<Rows> found =
        session.run({fmt::format("SHOW COLUMNS FROM leaf_tag_option WHERE Field = '{}'", name)});
    if (!found) return found.error();
    if (!found->empty()) continue;
    Status added =
        session.execute(fmt::format("ALTER TABLE leaf_tag_option ADD {} {} NULL", name, type));
    if (!added) return added;
  }
  return {};
}

}  // namespace leafd::mysql
