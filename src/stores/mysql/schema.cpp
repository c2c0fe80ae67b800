#include "stores/mysql/parts.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "embedded.h"

namespace leafd::mysql {
namespace {

// The statement from sql/, with the names that the settings give.
std::string statement_for(const TableShape& table) {
  const TableShape usual = table.is_stub ? stub_shape({}) : TableShape{"leaf_alloc"};
  std::string sql(trim(table.is_stub ? embedded::sequence_id_sql : embedded::leaf_alloc_sql));
  sql.erase(0, sql.find("CREATE TABLE"));
  boost::replace_first(sql, usual.name, "{table}");
  boost::replace_all(sql, usual.tag_column, "{tag}");
  boost::replace_all(sql, usual.counter_column, "{counter}");
  return fmt::format(fmt::runtime(sql), fmt::arg("table", identifier(table.name)),
                     fmt::arg("tag", identifier(table.tag_column)),
                     fmt::arg("counter", identifier(table.counter_column)));
}

}  // namespace

Status create_schema(const SqlUrl& url, const std::optional<TableShape>& counters) {
  SqlUrl server = url;
  server.database.clear();
  TRY(SqlSession(hosts_of(server))
          .execute("CREATE DATABASE IF NOT EXISTS " + identifier(url.database) +
                   " CHARACTER SET utf8mb4"));
  const SqlLinkPointer link = open_link(std::make_shared<PrimaryFinder>(hosts_of(url)));
  if (counters) {
    TRY(check_no_lookalike(*link, url, *counters));
    TRY(link->execute(statement_for(*counters)));
  }
  return create_own_tables(*link);
}

// Nodes take leaf_origin as the sign that all are there, so it comes last.
Status create_own_tables(SqlLink& link) {
  // This is the whole migration of the tables of leafd 0.1.0.
  const std::string option = select_about("column_name", "columns", "leaf_tag_option");
  if (const Rows columns = TRY(link.run(option));
      !columns.empty() && std::ranges::count(columns, Row{"safety_gap"}) == 0)
    TRY(link.execute("ALTER TABLE leaf_tag_option ADD clock_floor BOOLEAN, ADD safety_gap BIGINT"));

  for (const std::string_view table :
       {embedded::leaf_code_sql, embedded::leaf_serial_sql, embedded::leaf_serial_key_sql,
        embedded::leaf_layout_sql, embedded::leaf_tag_option_sql, embedded::leaf_worker_sql,
        embedded::leaf_node_sql, embedded::leaf_stamp_sql, embedded::leaf_origin_sql})
    TRY(link.execute(std::string(trim(table))));
  return {};
}

}  // namespace leafd::mysql
