#pragma once

#include <vector>

#include <fmt/format.h>

#include <algorithm>

#include "schemes/segment/tag_row.h"
#include "schemes/snowflake/worker_registry.h"

namespace leafd {

// Types and statements that the MySQL and SQLite stores share.

// A row of a result, as text. NULL is an empty optional.
using Row = std::vector<std::optional<std::string>>;
using Rows = std::vector<Row>;

// Returns -1 for NULL, and for anything else that is not a signed 64-bit integer.
inline std::int64_t integer(const std::optional<std::string>& column) {
  return parse_integer(column.value_or("")).value_or(-1);
}

// Whether a table that was created at this Unix second is too new to be used. Creation times have a
// resolution of one second, so after a little longer than that, a table that replaces it is sure to
// have a different time. A time far in the future means that the clock was set back, and is no
// reason to wait.
inline bool is_settling(std::int64_t created, std::int64_t unix_us) {
  constexpr std::int64_t settling_us = 1'200'000;
  return std::abs(unix_us - created * 1'000'000) < settling_us;
}

// Whether `options` needs the columns clock_floor and safety_gap, which leaf_tag_option lacks if an
// older leafd created it.
inline bool needs_newer_columns(const TagOptions& options) {
  return options.clock_floor || options.safety_gap;
}

// Returns the statement that replaces all options of a tag. `tag` is an SQL expression for the
// tag's name, such as a literal or a placeholder.
inline std::string replace_options(std::string_view tag, const TagOptions& options) {
  const auto column = [](const auto& value) { return value ? fmt::to_string(*value) : "NULL"; };
  const bool has_all = needs_newer_columns(options);
  return fmt::format(
      "REPLACE INTO leaf_tag_option (biz_tag, max_step, strict_order, id_limit{}) VALUES ({}, {}, "
      "{}, {}{})",
      has_all ? ", clock_floor, safety_gap" : "", tag, column(options.max_step),
      column(options.strict_order), column(options.id_limit),
      has_all ? fmt::format(", {}, {}", column(options.clock_floor), column(options.safety_gap))
              : "");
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

// Keeps worker ids in the tables leaf_layout and leaf_worker. Values are formatted into the
// statements without escaping, which is safe because none of them is text that a user supplied. The
// caller of Backend::open_registry() owns it, and one thread at a time may use it.
class SqlRegistry final : public snowflake::WorkerRegistry {
 public:
  // The pieces of SQL that differ between MySQL and SQLite.
  struct Dialect {
    std::string unix_ms;  // An expression for the database's clock.
    const char* insert_if_new;
    const char* select_changed_rows;
  };
  // Runs and commits each statement, and returns the rows of the last one.
  using Run = std::function<Result<Rows>(const std::vector<std::string>& statements)>;

  SqlRegistry(std::string scheme, Dialect dialect, Run run)
      : scheme_(std::move(scheme)), dialect_(std::move(dialect)), run_(std::move(run)) {}

  Status enrol(const std::string& layout) override {
    return run_({fmt::format(
                    "{} INTO leaf_layout (scheme, layout, format_version) VALUES ('{}', '{}', {})",
                    dialect_.insert_if_new, scheme_, layout, registry_version)})
        .status();
  }

  Result<snowflake::Roster> read() override {
    const Rows rows = TRY(run_({fmt::format(
        "SELECT layout, format_version, {}, worker_id, token, ceiling_ms, expires_ms, "
        "clock_offset_ms FROM leaf_layout LEFT JOIN leaf_worker USING (scheme) WHERE scheme = '{}'",
        dialect_.unix_ms, scheme_)}));
    snowflake::Roster roster;
    for (const auto& row : rows) {
      const auto number = [&](std::size_t i) {
        return parse_integer(row.at(i).value_or("")).value_or(0);
      };
      if (number(1) != registry_version)
        return Error{ErrorCode::unknown_format, "leaf_layout has an unknown format; upgrade leafd"};
      roster.layout = row.at(0).value_or("");
      roster.clock_ms = number(2);
      if (row.at(3)) roster.rows[number(3)] = {number(4), number(5), number(6), number(7)};
    }
    return roster;
  }

  Result<bool> replace(std::int64_t worker, const std::optional<snowflake::WorkerRow>& old,
                       const snowflake::WorkerRow& row) override {
    const std::string write =
        old ? fmt::format(
                  "UPDATE leaf_worker SET token = {}, ceiling_ms = {}, expires_ms = {}, "
                  "clock_offset_ms = {} "
                  "WHERE scheme = '{}' AND worker_id = {} AND token = {} AND ceiling_ms = {}",
                  row.token, row.ceiling_ms, row.expires_ms, row.clock_offset_ms, scheme_, worker,
                  old->token, old->ceiling_ms)
            : fmt::format(
                  "{} INTO leaf_worker (scheme, worker_id, token, ceiling_ms, expires_ms, "
                  "clock_offset_ms) VALUES ('{}', {}, {}, {}, {}, {})",
                  dialect_.insert_if_new, scheme_, worker, row.token, row.ceiling_ms,
                  row.expires_ms, row.clock_offset_ms);
    const Rows changed = TRY(run_({write, dialect_.select_changed_rows}));
    return changed.at(0).at(0) == "1";
  }

 private:
  static constexpr std::int64_t registry_version = 1;

  const std::string scheme_;
  const Dialect dialect_;
  const Run run_;
};

}  // namespace leafd
