#include "stores/mysql/parts.h"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>

#include "base/text.h"
#include "stores/sql/key_sources.h"

namespace leafd::mysql {
namespace {

// MariaDB's value lies past all that the server has cached, and so past the last block too.
std::string select_past_sequence(std::string_view quoted_sequence) {
  return fmt::format("SELECT IF(increment < 0, start_value + 1, next_not_cached_value) FROM {}",
                     quoted_sequence);
}

// Returns the sequences that a column's default calls, even those that the user cannot see.
std::vector<KeySource> sequences_in(const std::string& expression, const std::string& database) {
  std::vector<KeySource> sequences;
  constexpr std::string_view call = "nextval(`";
  for (auto at = expression.find(call); at != expression.npos; at = expression.find(call, at)) {
    at += call.size();
    const std::string name = expression.substr(at, expression.find("`)", at) - at);
    const bool has_database = boost::contains(name, "`.`");
    sequences.push_back({boost::erase_all_copy(name, "`"),
                         select_past_sequence(fmt::format(
                             "{}`{}`", has_database ? "" : identifier(database) + ".", name)),
                         KeySource::Tie::this_column});
  }
  return sequences;
}

// Returns those tables and sequences of a database that the user can see.
Result<std::vector<KeySource>> key_sources_in(SqlSession& session, const std::string& database,
                                              const KeyColumn& column) {
  const std::string in_database = "WHERE table_schema = " + literal(database);
  const std::vector<Rows> answers = TRY(session.run_each({
      "SELECT table_name, table_type FROM information_schema.tables " + in_database,
      "SELECT table_name FROM information_schema.columns " + in_database +
          " AND column_name = 'next_val' AND data_type IN ('int', 'bigint', 'decimal')",
      "SELECT column_default FROM information_schema.columns " + in_database +
          " AND column_default LIKE '%nextval(%'",
  }));
  std::vector<KeySource> sources;
  for (const Row& table : answers.at(0)) {
    KeySource& source = sources.emplace_back(KeySource{table.at(0).value_or(""), ""});
    const std::string quoted = fmt::format("{}.{}", identifier(database), identifier(source.name));
    if (table.at(1) == "SEQUENCE") source.query = select_past_sequence(quoted);
    if (std::ranges::count(answers.at(1), Row{source.name}) > 0)
      source.query = select_past_next_val(quoted, column);
    for (const Row& other : answers.at(2)) {
      if (boost::contains(other.at(0).value_or(""), quoted + ")"))
        source.tie = KeySource::Tie::other_column;
    }
  }
  return sources;
}

}  // namespace

Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name) {
  const auto refusal = [&](std::string_view cause) {
    return bad_setting("the column {} {}", in_quotes(name), cause);
  };
  std::vector<std::string> parts;
  boost::split(parts, name, [](char c) { return c == '.'; });
  if (parts.size() == 2) parts.insert(parts.begin(), session.url().database);
  if (parts.size() != 3) return refusal("must be given as TABLE.COLUMN or DATABASE.TABLE.COLUMN");

  const std::string of_table = fmt::format("WHERE table_schema = {} AND table_name = {}",
                                           literal(parts[0]), literal(parts[1]));
  const Rows columns = TRY(session.run({fmt::format(
      "SELECT column_type, extra, column_default, (SELECT table_type FROM "
      "information_schema.tables {0}) FROM information_schema.columns {0} AND column_name = {1}",
      of_table, literal(parts[2]))}));
  if (columns.empty()) return refusal("does not exist, or the user lacks SELECT on it");
  const Row& described = columns.front();
  if (described.at(3) == "VIEW")
    return refusal("is in a view, which may not show every key; name the table, or use --max-id");
  const std::string type = described.at(0).value_or("");
  const std::optional<std::int64_t> highest = highest_integer(type);
  if (!highest) return refusal(fmt::format("is of type {}, and not of an integer type", type));

  const std::vector<Rows> answers = TRY(session.run_each({
      fmt::format("SELECT GREATEST(COALESCE(MAX({}), 0), 0) FROM {}.{}", identifier(parts[2]),
                  identifier(parts[0]), identifier(parts[1])),
      // MySQL 8 caches table statistics, and would otherwise return a value up to a day old.
      "SET @unused = 0 /*!80003 , SESSION information_schema_stats_expiry = 0 */",
      "SELECT COALESCE(auto_increment, 1) FROM information_schema.tables " + of_table,
  }));
  const bool is_auto_increment = boost::icontains(described.at(1).value_or(""), "auto_increment");
  const std::int64_t last_key = integer(answers.at(0).at(0).at(0));
  const std::int64_t next_key = is_auto_increment ? integer(answers.at(2).at(0).at(0)) : 1;
  if (last_key < 0 || last_key == int64_max || next_key < 0)
    return refusal("has keys at or above 2^63 - 1, and no ID is higher");

  std::vector<KeySource> sources = sequences_in(described.at(2).value_or(""), parts[0]);
  const bool has_generator = is_auto_increment || !sources.empty();
  KeyColumn column{std::max(last_key + 1, next_key), has_generator, type, *highest};
  const std::vector<KeySource> nearby = TRY(key_sources_in(session, parts[0], column));
  sources.insert(sources.end(), nearby.begin(), nearby.end());
  // Only a user who may read the whole database is told that a table does not exist.
  if (!has_generator &&
      session.execute(fmt::format("SELECT 1 FROM {}.leaf_no_such_table", identifier(parts[0])))
          .failed_with(ErrorCode::access_denied)) {
    column.remarks.push_back(fmt::format(
        "Warning: the server hides other tables from this user. If a program takes keys from one, "
        "as Hibernate does, grant SELECT on all of {}, and set --above again.",
        in_quotes(parts[0])));
  }
  return clear_key_sources(session, column, parts[1], has_generator, sources);
}

}  // namespace leafd::mysql
