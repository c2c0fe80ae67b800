#include "stores/postgresql/catalog.h"

#include "base/log.h"
#include "base/text.h"

namespace leafd::postgresql {

Layout Catalog::layout() const {
  const std::lock_guard lock(mutex_);
  return layout_.value_or(Layout());
}

std::vector<std::string> Catalog::survey_statements() const {
  return {
      fmt::format("SELECT relname, relkind IN ('r', 'p'), EXISTS (SELECT FROM pg_index WHERE "
                  "indrelid = pg_class.oid AND indisunique) FROM pg_class WHERE oid IN ({})",
                  table_oids({table_, "leaf_tag_option", "leaf_alloc_stamp"})),
      fmt::format("SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = {} AND "
                  "attnum > 0 AND NOT attisdropped",
                  table_oids({table_})),
  };
}

Result<Layout> Catalog::accept(std::span<const Rows> survey, SqlSession& session) {
  std::set<std::string> tables;
  for (const Row& row : survey.front()) {
    const std::string& name = *tables.insert(row.at(0).value_or("")).first;
    if (row.at(1) != "1") {
      return Error{ErrorCode::bad_schema,
                   "{} is a view or a foreign table, through which a restore could not be noticed; "
                   "give leafd the table itself",
                   in_quotes(name)};
    }
    // pg_dump and pg_restore add the keys after all rows, and first of all drop them.
    if (row.at(2) != "1") {
      return Error{ErrorCode::store_unavailable,
                   "the table {} has no primary key; unless a dump is being loaded, add the one in "
                   "sql/postgresql.sql",
                   in_quotes(name)};
    }
  }
  if (survey.back().empty()) {
    TRY(check_no_lookalike(session));
    return Error{ErrorCode::bad_schema,
                 "{} has no table {} in the user's search_path; check segment.table. If the table "
                 "never existed, create it with `leafd init-db`",
                 describe(url_), in_quotes(table_)};
  }
  Layout layout = TRY(read_columns(survey.back()));
  layout.has_options = tables.contains("leaf_tag_option");
  layout.has_stamps = tables.contains("leaf_alloc_stamp");

  const std::lock_guard lock(mutex_);
  const Layout seen = layout_.value_or(layout);
  const bool lost_options = seen.has_options && !layout.has_options;
  if (lost_options || (seen.has_stamps && !layout.has_stamps)) {
    return Error{ErrorCode::store_unavailable,
                 "the table {} has vanished from {}. Unless a dump is being loaded, bring it back "
                 "or run `leafd init-db`; or restart this node to go on without it",
                 lost_options ? "leaf_tag_option" : "leaf_alloc_stamp", describe(url_)};
  }
  if (!layout_ && !layout.has_options) logger().warn("{}", no_options_advice);
  if (!layout_ && !layout.has_stamps) logger().warn("{}", no_stamps_advice);
  layout_ = layout;
  return layout;
}

Result<Layout> Catalog::read_columns(const Rows& columns) const {
  std::map<std::string, std::string> types;
  for (const Row& column : columns) types[column.at(0).value_or("")] = column.at(1).value_or("");
  for (const char* column : {"biz_tag", "max_id", "step"}) {
    if (!types.contains(column)) return lacks_column(table_, column);
  }
  const std::optional<std::int64_t> highest = highest_integer(types["max_id"]);
  if (!highest) return unfit_counter(table_, "max_id", types["max_id"]);
  return Layout{*highest, types["update_time"].starts_with("timestamp")};
}

Status Catalog::check_no_lookalike(SqlSession& session) const {
  // Matching columns count only under the default name. An operator who has chosen another name may
  // well want a second table with the same columns.
  const Rows lookalikes = TRY(session.run(
      {fmt::format("SELECT relname, relnamespace::regnamespace FROM pg_class WHERE {} IS NULL AND "
                   "relkind IN ('r', 'p') AND (lower(relname) = lower({}) OR {} AND 3 = (SELECT "
                   "count(*) FROM pg_attribute WHERE attrelid = pg_class.oid AND lower(attname) IN "
                   "('biz_tag', 'max_id', 'step'))) ORDER BY relname",
                   table_oids({table_}), literal(table_), table_ == "leaf_alloc")}));
  if (lookalikes.empty()) return {};
  return Error{ErrorCode::bad_schema,
               "{} has no table {} in the user's search_path, but it has {} in the schema {}; set "
               "segment.table or the search_path to match. A second table would start every tag "
               "again: if you mean that, create it from sql/postgresql.sql",
               describe(url_),
               in_quotes(table_),
               in_quotes(lookalikes.front().at(0).value_or("")),
               lookalikes.front().at(1).value_or("")};
}

}  // namespace leafd::postgresql
