#include "stores/mysql/key_column.h"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>

#include "base/text.h"

namespace leafd::mysql {

Result<KeyColumn> read_key_column(Session& session, std::string_view name) {
  const auto refusal = [&](std::string_view cause) {
    return bad_setting(fmt::format("the column {} {}", in_quotes(name), cause));
  };
  std::vector<std::string> parts;
  boost::split(parts, name, [](char c) { return c == '.'; });
  if (parts.size() == 2) parts.insert(parts.begin(), session.url().database);
  if (parts.size() != 3) return refusal("must be given as TABLE.COLUMN or DATABASE.TABLE.COLUMN");

  const std::string of_table = fmt::format("WHERE table_schema = {} AND table_name = {}",
                                           literal(parts[0]), literal(parts[1]));
  const Rows columns = TRY(session.run(
      {fmt::format("SELECT data_type, column_type, extra FROM information_schema.columns {} AND "
                   "column_name = {}",
                   of_table, literal(parts[2]))}));
  if (columns.empty()) return refusal("does not exist, or the user lacks SELECT on it");
  const Row& described = columns.front();
  const std::string type = described.at(1).value_or("");
  const std::optional<std::int64_t> highest = highest_integer(described.at(0).value_or(""), type);
  if (!highest) return refusal(fmt::format("is of type {}, and not of an integer type", type));

  const std::vector<Rows> answers = TRY(session.run_each({
      fmt::format("SELECT GREATEST(COALESCE(MAX({}), 0), 0) FROM {}.{}", identifier(parts[2]),
                  identifier(parts[0]), identifier(parts[1])),
      // MySQL 8 caches table statistics, and would otherwise return a value up to a day old.
      "SET @unused = 0 /*!80003 , SESSION information_schema_stats_expiry = 0 */",
      "SELECT COALESCE(auto_increment, 1) FROM information_schema.tables " + of_table,
  }));
  const bool is_auto_increment = boost::icontains(described.at(2).value_or(""), "auto_increment");
  const std::int64_t last_key = integer(answers.at(0).at(0).at(0));
  const std::int64_t next_key = is_auto_increment ? integer(answers.at(2).at(0).at(0)) : 1;
  if (last_key < 0 || last_key == int64_max || next_key < 0)
    return refusal("has keys at or above 2^63 - 1, and no ID is higher");
  return KeyColumn{std::max(last_key + 1, next_key), is_auto_increment, type, *highest};
}

}  // namespace leafd::mysql
