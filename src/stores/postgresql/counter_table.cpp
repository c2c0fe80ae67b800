#include "stores/postgresql/parts.h"

#include <set>

#include "base/text.h"

namespace leafd::postgresql {
namespace {

Result<std::set<std::string>> usable_tables(const Rows& found) {
  std::set<std::string> tables;
  for (const Row& row : found) {
    const std::string& table = *tables.insert(row.at(0).value_or("")).first;
    if (row.at(1) != "1") {
      return Error{ErrorCode::bad_schema,
                   "{} is a view or a foreign table, through which a restore could not be "
                   "noticed; give leafd the table itself",
                   in_quotes(table)};
    }
    // pg_dump and pg_restore add the keys after all rows, and first of all drop them.
    if (row.at(2) != "1") {
      return Error{ErrorCode::store_unavailable,
                   "the table {} has no primary key; unless a dump is being loaded, add the one "
                   "in sql/postgresql.sql",
                   in_quotes(table)};
    }
  }
  return tables;
}

}  // namespace

SqlLinkPointer PostgresqlTable::open_link() const {
  return postgresql::open_link(primary_, name());
}

std::string PostgresqlTable::select_tags(const Layout& layout,
                                         std::vector<std::string> texts) const {
  return fmt::format(
      "SELECT biz_tag::text, min(max_id), min(step), {}, count(*) FROM {} WHERE {} GROUP BY "
      "biz_tag ORDER BY 1",
      layout.has_update_time
          ? unix_us_of("(min(update_time) FILTER (WHERE isfinite(update_time)))::timestamptz") +
                " / 1000000"
          : "NULL",
      identifier(name()),
      texts.empty() ? "TRUE" : fmt::format("biz_tag IN ({})", fmt::join(texts, ", ")));
}

Result<Layout> PostgresqlTable::read_layout(SqlLink& link) const {
  const std::vector<Rows> answers = TRY(link.run_each({
      fmt::format("SELECT relname, relkind IN ('r', 'p'), EXISTS (SELECT FROM pg_index WHERE "
                  "indrelid = pg_class.oid AND indisunique) FROM pg_class WHERE oid IN ({})",
                  table_oids({name(), "leaf_tag_option"})),
      fmt::format("SELECT attname, {} FROM pg_attribute WHERE attrelid = {} AND "
                  "attnum > 0 AND NOT attisdropped",
                  column_type, table_oids({name()})),
  }));
  const std::set<std::string> tables = TRY(usable_tables(answers.front()));
  if (answers.back().empty()) {
    TRY(check_no_lookalike(link, hosts().url, name()));
    return Error{ErrorCode::bad_schema,
                 "{} has no table {} in the user's search_path; check segment.table. If the table "
                 "never existed, create it with `leafd init-db`",
                 describe(hosts().url), in_quotes(name())};
  }
  std::map<std::string, std::string> types;
  for (const Row& column : answers.back())
    types[column.at(0).value_or("")] = column.at(1).value_or("");
  Layout layout = TRY(to_layout(std::move(types)));
  layout.has_options = tables.contains("leaf_tag_option");
  if (layout.has_update_time) layout.touch = ", update_time = now()";
  return layout;
}

Status check_no_lookalike(SqlLink& link, const SqlUrl& url, const std::string& name) {
  // Matching columns count only under the default name. An operator who has chosen another name may
  // well want a second table with the same columns.
  const std::string query = fmt::format(
      "SELECT relname, relnamespace::regnamespace FROM pg_class WHERE {} IS NULL AND relkind IN "
      "('r', 'p') AND (lower(relname) = lower({}) OR {} AND 3 = (SELECT count(*) FROM pg_attribute "
      "WHERE attrelid = pg_class.oid AND lower(attname) IN ('biz_tag', 'max_id', 'step'))) ORDER "
      "BY relname",
      table_oids({name}), literal(name), name == "leaf_alloc");
  const Rows lookalikes = TRY(link.run(query));
  if (lookalikes.empty()) return {};
  return Error{ErrorCode::bad_schema,
               "{} has no table {} in the user's search_path, but it has {} in the schema {}; set "
               "segment.table or the search_path to match. A second table would start every tag "
               "again: if you mean that, create it from sql/postgresql.sql",
               describe(url),
               in_quotes(name),
               in_quotes(lookalikes.front().at(0).value_or("")),
               lookalikes.front().at(1).value_or("")};
}

}  // namespace leafd::postgresql
