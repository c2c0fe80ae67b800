#include "stores/mysql/parts.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "base/text.h"

namespace leafd::mysql {
namespace {

std::string select_column(std::string_view table, std::string_view column) {
  return select_about("1", "columns", table) + " AND column_name = " + literal(column);
}

// The columns of a stub table are named by settings, and the server's error for a missing one leads
// there.
Result<std::int64_t> highest_counter_in(const Rows& columns, const TableShape& table) {
  std::map<std::string, Row> by_name;
  for (const Row& column : columns)
    by_name[boost::to_lower_copy(column.at(0).value_or(""))] = column;
  for (const char* name : {"biz_tag", "max_id", "step"}) {
    if (!table.is_stub && !by_name.contains(name)) return lacks_column(table.name, name);
  }
  const auto counter = by_name.find(boost::to_lower_copy(table.counter_column));
  if (counter == by_name.end()) return int64_max;
  const std::string type = counter->second.at(2).value_or("");
  const std::optional<std::int64_t> highest =
      highest_integer(counter->second.at(1).value_or(""), type);
  return highest ? Result(*highest) : unfit_counter(table.name, table.counter_column, type);
}

class MysqlCounterTable final : public CounterTable {
 public:
  MysqlCounterTable(const SqlUrl& url, TableShape shape, std::string columns, bool keeps_stamps)
      : CounterTable(url, shape.name, keeps_stamps),
        shape_(std::move(shape)),
        columns_(std::move(columns)) {}

  // COUNT(*) is the number of rows that an UPDATE for one name would change. The GROUP BY can use
  // the index. With a join it would need a temporary table, which takes seconds for 100,000 tags.
  std::string select_tags(const Layout& layout, std::vector<std::string> texts) const override {
    // Left to itself, the server would fail the whole query for a name that the column cannot hold.
    if (const std::string& collation = layout.name_collation; !collation.empty()) {
      for (std::string& text : texts) {
        text = fmt::format("CONVERT({} USING {}) COLLATE {}", text, cut(collation, '_').first,
                           collation);
      }
    }
    const std::string tag_column = identifier(shape_.tag_column);
    return fmt::format(
        "SELECT {}, {}, COUNT(*) FROM {} WHERE {} GROUP BY {}", columns_,
        layout.has_update_time ? "FLOOR(UNIX_TIMESTAMP(update_time))" : "NULL",
        identifier(shape_.name),
        texts.empty() ? "TRUE" : fmt::format("{} IN ({})", tag_column, fmt::join(texts, ", ")),
        tag_column);
  }

 private:
  Result<Layout> read_layout(SqlLink& link) const override {
    const std::vector<Rows> answers = TRY(link.run_each({
        select_about("column_name, data_type, column_type", "columns", shape_.name),
        select_column(shape_.name, "update_time") + " AND data_type IN ('timestamp', 'datetime')",
        select_column("leaf_tag_option", "biz_tag"),
        select_column("leaf_tag_option", "safety_gap"),
        select_about("collation_name", "columns", shape_.name) +
            " AND column_name = " + literal(shape_.tag_column),
    }));
    if (answers.at(0).empty()) {
      TRY(check_no_lookalike(link, url_, shape_));
      return Error{ErrorCode::bad_schema,
                   "{} shows no table {}; check {}, and give the user the grants in "
                   "docs/databases.md. If the table never existed, create it with `leafd init-db`",
                   describe(url_), in_quotes(shape_.name), shape_.setting};
    }
    if (!answers.at(2).empty() && answers.at(3).empty()) {
      return Error{ErrorCode::bad_schema,
                   "leaf_tag_option lacks the columns clock_floor and safety_gap; run `leafd "
                   "init-db`, which adds them"};
    }
    const std::int64_t highest_counter = TRY(highest_counter_in(answers.at(0), shape_));
    return Layout{
        .highest_counter = highest_counter,
        .has_update_time = !shape_.is_stub && !answers.at(1).empty(),
        .has_options = !answers.at(2).empty(),
        .name_collation = answers.at(4).empty() ? "" : answers.at(4).front().at(0).value_or("")};
  }

  const TableShape shape_;
  const std::string columns_;
};

}  // namespace

std::shared_ptr<CounterTable> counter_table(const SqlUrl& url, TableShape shape,
                                            std::string columns, bool keeps_stamps) {
  return std::make_shared<MysqlCounterTable>(url, std::move(shape), std::move(columns),
                                             keeps_stamps);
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
