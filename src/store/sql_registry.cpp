#include "store/sql_registry.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leafd {
namespace {

constexpr std::int64_t registry_version = 1;

}  // namespace

Status SqlRegistry::enrol(const std::string& layout) {
  const Result<Rows> done = run(
      {fmt::format("{} INTO leaf_layout (scheme, layout, format_version) VALUES ('{}', '{}', {})",
                   dialect_.insert_if_new, scheme_, layout, registry_version)});
  return done ? Status() : done.error();
}

Result<snowflake::Roster> SqlRegistry::read() {
  const Result<Rows> rows = run({fmt::format(
      "SELECT layout, format_version, {}, worker_id, token, ceiling_ms, expires_ms, "
      "clock_offset_ms FROM leaf_layout LEFT JOIN leaf_worker USING (scheme) WHERE scheme = '{}'",
      dialect_.unix_ms, scheme_)});
  if (!rows) return rows.error();
  snowflake::Roster roster;
  for (const auto& row : *rows) {
    const auto number = [&](std::size_t i) {
      return parse_integer(row.at(i).value_or("")).value_or(0);
    };
    if (number(1) != registry_version)
      return Error{ErrorCode::misconfigured, "leaf_layout has an unknown format; upgrade leafd"};
    roster.layout = row.at(0).value_or("");
    roster.clock_ms = number(2);
    if (row.at(3)) roster.rows[number(3)] = {number(4), number(5), number(6), number(7)};
  }
  return roster;
}

Result<bool> SqlRegistry::replace(std::int64_t worker,
                                  const std::optional<snowflake::WorkerRow>& old,
                                  const snowflake::WorkerRow& row) {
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
                dialect_.insert_if_new, scheme_, worker, row.token, row.ceiling_ms, row.expires_ms,
                row.clock_offset_ms);
  const Result<Rows> changed = run({write, dialect_.select_changed_rows});
  if (!changed) return changed.error();
  return changed->at(0).at(0) == "1";
}

}  // namespace leafd
