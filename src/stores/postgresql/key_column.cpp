#include "stores/postgresql/key_column.h"

#include "base/text.h"
#include "stores/postgresql/connection.h"

namespace leafd::postgresql {

Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name) {
  const auto refusal = [&](std::string_view cause) {
    return bad_setting(fmt::format("the column {} {}", in_quotes(name), cause));
  };
  const std::vector<std::string_view> parts = split(name, '.');
  if (parts.size() < 2 || parts.size() > 3 || std::ranges::count(parts, "") > 0)
    return refusal("must be given as TABLE.COLUMN or SCHEMA.TABLE.COLUMN");
  const std::string table =
      identifier(parts[0]) + (parts.size() == 3 ? "." + identifier(parts[1]) : "");

  const Rows columns = TRY(session.run({fmt::format(
      "SELECT atttypid::regtype, atthasdef OR attidentity <> '', pg_get_serial_sequence({0}, "
      "attname) FROM pg_attribute WHERE attrelid = to_regclass({0}) AND attname = {1}",
      literal(table), literal(parts.back()))}));
  if (columns.empty())
    return refusal("does not exist; its name must be in the case that the database stores");
  const Row& described = columns.front();
  const std::string type = described.at(0).value_or("");
  const std::optional<std::int64_t> highest = highest_integer(type);
  if (!highest) return refusal(fmt::format("is of type {}, and not of an integer type", type));

  // The server has quoted the name of the sequence.
  const std::optional<std::string>& sequence = described.at(2);
  const Rows keys = TRY(session.run({fmt::format(
      "SELECT GREATEST(max({}), {}, 0) FROM {}", identifier(parts.back()),
      sequence ? fmt::format("(SELECT last_value FROM {})", *sequence) : "0", table)}));
  const std::int64_t last_key = integer(keys.at(0).at(0));
  if (last_key == int64_max) return refusal("has the key 2^63 - 1, and no ID is higher");
  return KeyColumn{last_key + 1, described.at(1) == "1", type, *highest};
}

}  // namespace leafd::postgresql
