#include "stores/mysql/catalog.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "base/log.h"
#include "base/text.h"

namespace leafd::mysql {
namespace {

// Queries information_schema about one table. The name is compared with `=`, because MariaDB then
// answers without opening other tables, and matches the name in the table's own letter case.
std::string select_about(std::string_view columns, std::string_view view, std::string_view table) {
  return fmt::format(
      "SELECT {} FROM information_schema.{} WHERE table_schema = DATABASE() AND table_name = {}",
      columns, view, literal(table));
}

std::string describe_column(std::string_view table, std::string_view column) {
  return select_about("data_type, column_type, privileges", "columns", table) +
         " AND column_name = " + literal(column);
}

bool allows(const Rows& column, std::string_view privilege) {
  return !column.empty() && boost::contains(column.front().at(2).value_or(""), privilege);
}

// The columns of a stub table are named by settings, and the server's error for a missing one leads
// there.
Result<std::int64_t> highest_counter_in(const Rows& columns, const CounterTable& table) {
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

Error missing_table(Session& session, const CounterTable& table) {
  TRY(check_no_lookalike(session, table));
  return {ErrorCode::bad_schema,
          "{} shows no table {}; check {}, and give the user the grants in docs/stores.md. If the "
          "table never existed, create it with `leafd init-db`",
          describe(session.url()), in_quotes(table.name), table.setting};
}

}  // namespace

std::string select_creation_time(std::string_view table) {
  return select_about("COALESCE(FLOOR(UNIX_TIMESTAMP(create_time)), 0)", "tables", table);
}

std::string Catalog::glance_statement() const {
  const auto created = select_creation_time;
  return fmt::format("SELECT {}, ({}), ({}), ({})", server_unix_us, created(table_.name),
                     created("leaf_tag_option"),
                     table_.is_stub ? "NULL" : created("leaf_alloc_stamp"));
}

Glance Catalog::to_glance(const Rows& rows) {
  const Row& row = rows.at(0);
  return {integer(row.at(0)), {integer(row.at(1)), integer(row.at(2)), integer(row.at(3))}};
}

Layout Catalog::layout() const {
  const std::lock_guard lock(mutex_);
  return layout_;
}

Result<Layout> Catalog::survey(Session& session) {
  const std::vector<Rows> answers = TRY(session.run_each({
      glance_statement(),
      select_about("column_name, data_type, column_type", "columns", table_.name),
      describe_column("leaf_tag_option", "biz_tag"),
      describe_column("leaf_tag_option", "safety_gap"),
      describe_column("leaf_alloc_stamp", "renewal"),
      describe_column(table_.name, "update_time"),
  }));
  const CreationTimes created = to_glance(answers.at(0)).created;
  if (created.counters < 0 || answers.at(1).empty()) return missing_table(session, table_);

  const Rows& stamps = answers.at(4);
  const Layout layout{
      .created = created,
      .highest_counter = TRY(highest_counter_in(answers.at(1), table_)),
      .has_update_time = !table_.is_stub && !answers.at(5).empty(),
      .has_options = !answers.at(2).empty(),
      .has_protection_options = !answers.at(3).empty(),
      .has_stamps = !table_.is_stub && allows(stamps, "select") && allows(stamps, "insert") &&
                    allows(stamps, "update"),
  };

  const std::lock_guard lock(mutex_);
  TRY(check_nothing_lost(layout, session.url()));
  const bool is_first = layout_.created.counters < 0;
  if (is_first && !layout.has_options) logger().warn("{}", no_options_advice);
  if (is_first && !layout.has_stamps && !table_.is_stub) logger().warn("{}", no_stamps_advice);
  return layout_ = layout;
}

Status Catalog::check_nothing_lost(const Layout& layout, const MysqlUrl& url) const {
  const bool lost_options = layout_.has_options && !layout.has_options;
  const bool lost_stamps = layout_.has_stamps && !layout.has_stamps;
  if (!lost_options && !lost_stamps) return {};
  return Error{ErrorCode::store_unavailable,
               "the table {} has vanished from {}, or the user has lost its grants on it. Unless a "
               "dump is being loaded, bring it back or run `leafd init-db`; or restart this node "
               "to go on without it",
               lost_options ? "leaf_tag_option" : "leaf_alloc_stamp", describe(url)};
}

Status check_no_lookalike(Session& session, const CounterTable& table) {
  const std::vector<Rows> answers = TRY(session.run_each({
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
               describe(session.url()),
               in_quotes(table.name),
               in_quotes(*lookalike),
               table.setting};
}

}  // namespace leafd::mysql
