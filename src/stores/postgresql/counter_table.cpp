#include "stores/postgresql/parts.h"

#include <set>

#include "base/text.h"

namespace leafd::postgresql {
namespace {

class PostgresqlCounterTable final : public CounterTable {
 public:
  using CounterTable::CounterTable;

  std::string select_tags(const Layout& layout, std::vector<std::string> texts) const override {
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

 private:
  Result<Layout> read_layout(SqlLink& link) const override {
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
      TRY(check_no_lookalike(link, url_, name()));
      return Error{
          ErrorCode::bad_schema,
          "{} has no table {} in the user's search_path; check segment.table. If the table "
          "never existed, create it with `leafd init-db`",
          describe(url_), in_quotes(name())};
    }
    std::map<std::string, std::string> types;
    for (const Row& column : answers.back())
      types[column.at(0).value_or("")] = column.at(1).value_or("");
    for (const char* column : {"biz_tag", "max_id", "step"}) {
      if (!types.contains(column)) return lacks_column(name(), column);
    }
    const std::optional<std::int64_t> highest = highest_integer(types["max_id"]);
    if (!highest) return unfit_counter(name(), "max_id", types["max_id"]);
    // An update_time of any other type is neither read nor written.
    return Layout{*highest, types["update_time"].starts_with("timestamp"),
                  tables.contains("leaf_tag_option")};
  }

  static Result<std::set<std::string>> usable_tables(const Rows& found) {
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
};

}  // namespace

std::shared_ptr<CounterTable> counter_table(const SqlUrl& url, const std::string& name,
                                            bool keeps_stamps) {
  return std::make_shared<PostgresqlCounterTable>(url, name, keeps_stamps);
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
