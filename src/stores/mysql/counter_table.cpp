#include "stores/mysql/parts.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "base/text.h"

namespace leafd::mysql {

SqlLinkPointer MysqlTable::open_link() const {
  return mysql::open_link(primary_);
}

// COUNT(*) is the number of rows that an UPDATE for one name would change. The GROUP BY can use
// the index. With a join it would need a temporary table, which takes seconds for 100,000 tags.
std::string MysqlTable::select_tags(const Layout& layout, std::vector<std::string> texts) const {
  // Left to itself, the server would fail the whole query for a name that the column cannot hold.
  if (const std::string& collation = layout.name_collation; !collation.empty()) {
    for (std::string& text : texts) {
      text = fmt::format("CONVERT({} USING {}) COLLATE {}", text, cut(collation, '_').first,
                         collation);
    }
  }
  const std::string tag_column = identifier(shape_.tag_column);
  std::string columns = "biz_tag, max_id, step";
  if (shape_.is_stub) {
    columns = fmt::format("{}, LEAST({}, {}) + 1, {}", tag_column,
                          identifier(shape_.counter_column), int64_max - 1, shape_.stub_step);
  }
  return fmt::format(
      "SELECT {}, {}, COUNT(*) FROM {} WHERE {} GROUP BY {}", columns,
      layout.has_update_time ? "FLOOR(UNIX_TIMESTAMP(update_time))" : "NULL", identifier(name()),
      texts.empty() ? "TRUE" : fmt::format("{} IN ({})", tag_column, fmt::join(texts, ", ")),
      tag_column);
}

Result<Layout> MysqlTable::read_layout(SqlLink& link) const {
  const std::vector<Rows> answers = TRY(link.run_each({
      select_about("column_name, column_type", "columns", name()),
      select_about("collation_name", "columns", name()) +
          " AND column_name = " + literal(shape_.tag_column),
      select_about("LOWER(column_name)", "columns", "leaf_tag_option") +
          " AND column_name IN ('biz_tag', 'safety_gap')",
  }));
  if (answers.at(0).empty()) {
    TRY(check_no_lookalike(link, hosts().url, shape_));
    return Error{ErrorCode::bad_schema,
                 "{} shows no table {}; check {}, and give the user the grants in "
                 "docs/databases.md. If the table never existed, create it with `leafd init-db`",
                 describe(hosts().url), in_quotes(name()), shape_.setting};
  }
  const auto has_option_column = [&](const char* column) {
    return std::ranges::count(answers.at(2), Row{column}) > 0;  // A proxy may repeat rows.
  };
  if (has_option_column("biz_tag") && !has_option_column("safety_gap")) {
    return Error{ErrorCode::bad_schema,
                 "leaf_tag_option lacks the columns clock_floor and safety_gap; run `leafd "
                 "init-db`, which adds them"};
  }
  std::map<std::string, std::string> types;
  for (const Row& column : answers.at(0))
    types[boost::to_lower_copy(column.at(0).value_or(""))] = column.at(1).value_or("");
  Layout layout = TRY(to_layout(std::move(types)));
  layout.has_options = has_option_column("biz_tag");
  if (!answers.at(1).empty()) layout.name_collation = answers.at(1).front().at(0).value_or("");
  return layout;
}

Status check_no_lookalike(SqlLink& link, const SqlUrl& url, const TableShape& table) {
  const std::vector<Rows> answers = TRY(link.run_each({
      select_about("1", "tables", table.name),
      // Grouping by the binary name keeps apart tables whose names differ only in case.
      "SELECT MIN(table_name), SUM(column_name IN ('biz_tag', 'max_id', 'step')) FROM "
      "information_schema.columns WHERE table_schema = DATABASE() GROUP BY CAST(table_name AS "
      "BINARY)",
  }));
  if (!answers.front().empty()) return {};
  std::optional<std::string> lookalike;
  for (const Row& row : answers.back()) {
    const std::string name = row.at(0).value_or("");
    if (name == table.name) return {};  // It has just been created.
    // Matching columns count only under the default name. An operator who has chosen another name
    // may well want a second table with the same columns.
    const bool has_its_shape = table.name == "leaf_alloc" && integer(row.at(1)) == 3;
    if (boost::iequals(name, table.name) || (has_its_shape && !lookalike)) lookalike = name;
  }
  if (!lookalike) return {};
  return Error{ErrorCode::bad_schema,
               "{} has no table {}, but it has {}; set {} to that name. A second table would start "
               "every tag again: if you mean that, create it from its file in sql/",
               describe(url),
               in_quotes(table.name),
               in_quotes(*lookalike),
               table.setting};
}

}  // namespace leafd::mysql
