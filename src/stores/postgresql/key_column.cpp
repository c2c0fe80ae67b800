#include "stores/postgresql/parts.h"

#include "base/text.h"
#include "stores/sql/key_sources.h"

namespace leafd::postgresql {
namespace {

// A sequence is tied to a column that owns it, or whose default or domain names it. This selects
// those of one column, and all tables and sequences in that column's schema or on the search path.
constexpr std::string_view select_key_sources = R"(WITH tie (id, relation, place) AS (
      SELECT objid, refobjid, refobjsubid FROM pg_depend
      WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjsubid > 0
    UNION SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef ON pg_attrdef.oid = objid
      WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
    UNION SELECT refobjid, attrelid, attnum FROM pg_depend JOIN pg_attribute ON atttypid = objid
      WHERE classid = 'pg_type'::regclass AND refclassid = 'pg_class'::regclass
  ), own AS (SELECT id FROM tie WHERE relation = {table} AND place = {place})
  SELECT relname, oid::regclass, relkind = 'S', oid IN (TABLE own), oid IN (SELECT id FROM tie),
    EXISTS (SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'next_val'
      AND atttypid = ANY ('{{int4, int8, numeric}}'::regtype[]))
  FROM pg_class WHERE relkind IN ('r', 'p', 'S') AND relpersistence <> 't' AND (oid IN (TABLE own)
    OR relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = {table})
    OR pg_table_is_visible(oid)))";

// last_value includes what sessions have cached. A program that takes a value for a whole block may
// use all keys up to the next value.
std::string select_past_sequence(const std::string& sequence) {
  return fmt::format(
      "SELECT LEAST(CASE WHEN seqincrement < 0 THEN seqstart + 1::numeric ELSE last_value + "
      "is_called::int * seqincrement::numeric END, {}) FROM {}, pg_sequence WHERE seqrelid = "
      "{}::regclass",
      int64_max, sequence, literal(sequence));
}

KeySource to_key_source(const Row& row, const KeyColumn& column) {
  KeySource source{row.at(0).value_or(""), ""};
  const std::string quoted = row.at(1).value_or("");  // The server has quoted it.
  if (row.at(2) == "1") {
    source.query = select_past_sequence(quoted);
    if (row.at(4) == "1")
      source.tie = row.at(3) == "1" ? KeySource::Tie::this_column : KeySource::Tie::other_column;
  } else if (row.at(5) == "1") {
    source.query = select_past_next_val(quoted, column);
  }
  return source;
}

}  // namespace

Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name) {
  const auto refusal = [&](std::string_view cause) {
    return bad_setting("the column {} {}", in_quotes(name), cause);
  };
  const std::vector<std::string_view> parts = split(name, '.');
  if (parts.size() < 2 || parts.size() > 3 || std::ranges::count(parts, "") > 0)
    return refusal("must be given as TABLE.COLUMN or SCHEMA.TABLE.COLUMN");
  const std::string table =
      identifier(parts[0]) + (parts.size() == 3 ? "." + identifier(parts[1]) : "");

  const Rows columns = TRY(session.run({fmt::format(
      "SELECT {}, atthasdef OR attidentity <> '' OR (SELECT typdefault IS NOT NULL FROM pg_type "
      "WHERE oid = atttypid), relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> "
      "'t', attrelid, attnum FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid WHERE "
      "attrelid = to_regclass({}) AND attname = {}",
      column_type, literal(table), literal(parts.back()))}));
  if (columns.empty())
    return refusal("does not exist; its name must be in the case that the database stores");
  const Row& described = columns.front();
  if (described.at(2) != "1") {
    return refusal(
        "is in a view, a partition, or a foreign or temporary table, which may not show every key; "
        "name the whole table, or use --max-id");
  }
  const std::string type = described.at(0).value_or("");
  const std::optional<std::int64_t> highest = highest_integer(type);
  if (!highest) return refusal(fmt::format("is of type {}, and not of an integer type", type));

  const std::vector<Rows> answers = TRY(session.run_each({
      fmt::format("SELECT floor(GREATEST(max({})::numeric, 0)) FROM {}", identifier(parts.back()),
                  table),
      fmt::format(fmt::runtime(select_key_sources), fmt::arg("table", integer(described.at(3))),
                  fmt::arg("place", integer(described.at(4)))),
  }));
  const std::int64_t last_key = integer(answers.front().at(0).at(0));
  if (last_key < 0 || last_key == int64_max)
    return refusal("has keys at or above 2^63 - 1, and no ID is higher");
  const KeyColumn column{last_key + 1, described.at(1) == "1", type, *highest};
  const auto sources =
      mapped(answers.back(), [&](const Row& row) { return to_key_source(row, column); });
  const bool has_generator =
      std::ranges::count(sources, KeySource::Tie::this_column, &KeySource::tie) > 0;
  return clear_key_sources(session, column, std::string(parts[parts.size() - 2]), has_generator,
                           sources);
}

}  // namespace leafd::postgresql
