#include "stores/postgresql/parts.h"

#include <boost/algorithm/string/replace.hpp>

#include "embedded.h"

namespace leafd::postgresql {
namespace {

// Returns a statement after which tables are created beside those that exist. In an earlier schema
// of the search path, new and empty tables would hide those.
Result<std::string> choose_schema(SqlLink& link, const std::string& counter_table) {
  const Rows schemas = TRY(link.run(
      fmt::format("SELECT DISTINCT relnamespace::regnamespace FROM pg_class WHERE oid IN ({})",
                  own_table_oids(counter_table))));
  if (schemas.size() > 1)
    return Error{ErrorCode::bad_schema,
                 "leafd's tables are in several schemas; move them into one"};
  // The server has quoted the name.
  return schemas.empty() ? "SELECT 1"
                         : "SET LOCAL search_path = " + schemas.front().at(0).value_or("");
}

}  // namespace

Status create_schema(SqlLink& link, const std::string& counter_table, bool with_counters) {
  std::string tables =
      boost::replace_first_copy(std::string(embedded::postgresql_sql), "EXISTS leaf_alloc",
                                "EXISTS " + identifier(counter_table));
  if (!with_counters) tables.erase(0, tables.find("CREATE TABLE IF NOT EXISTS leaf_tag_option"));
  const std::string in_schema = TRY(choose_schema(link, counter_table));
  return link
      .run_each({in_schema, tables, std::string(embedded::leaf_layout_sql),
                 std::string(embedded::leaf_worker_sql),
                 std::string(embedded::postgresql_guard_sql)})
      .status();
}

}  // namespace leafd::postgresql
