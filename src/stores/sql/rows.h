#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "schemes/segment/tag_row.h"

namespace leafd {

// Types and statements that the SQL stores share.

// A row of a result, as text. NULL is an empty optional.
using Row = std::vector<std::optional<std::string>>;
using Rows = std::vector<Row>;

// Returns -1 for NULL, and for anything else that is not a signed 64-bit integer.
inline std::int64_t integer(const std::optional<std::string>& column) {
  return parse_integer(column.value_or("")).value_or(-1);
}

// Parses the columns name, max_id, step, time of the last update, and number of rows with that
// name.
inline TagRow to_tag_row(const Row& row) {
  const bool is_ambiguous = integer(row.at(4)) > 1;
  return {.name = row.at(0).value_or(""),
          .max_id = is_ambiguous ? -1 : integer(row.at(1)),
          .step = integer(row.at(2)),
          .updated = integer(row.at(3)),
          .is_ambiguous = is_ambiguous};
}

inline constexpr std::string_view option_columns =
    "biz_tag, max_step, strict_order, id_limit, clock_floor, safety_gap";

// Returns what follows INSERT INTO to store all options of a tag. `tag` is an SQL literal.
inline std::string options_row(std::string_view tag, const TagOptions& options) {
  const auto column = [](const auto& value) { return value ? fmt::to_string(*value) : "NULL"; };
  return fmt::format("leaf_tag_option ({}) VALUES ({}, {}, {}, {}, {}, {})", option_columns, tag,
                     column(options.max_step), column(options.strict_order),
                     column(options.id_limit), column(options.clock_floor),
                     column(options.safety_gap));
}

// Returns the statement that sets a tag's step, for an operator to paste. The meaning of quotes and
// backslashes depends on the client and on sql_mode. So if the name contains one of those, or a
// control character, the statement uses `as_hex`, which is the same name as a hex literal.
inline std::string step_statement(std::string_view table, const std::string& tag,
                                  const std::string& as_hex, std::int64_t step) {
  const auto is_special = [](unsigned char c) {
    return c < ' ' || c == '\'' || c == '\\' || c == '\x7f';
  };
  return fmt::format("UPDATE {} SET step = {} WHERE biz_tag = {};", table, step,
                     std::ranges::any_of(tag, is_special) ? as_hex : "'" + tag + "'");
}

}  // namespace leafd
