#include "store/mysql/tag_query.h"

#include <fmt/core.h>

namespace leafd::mysql {
namespace {

TagRow to_tag(const Row& row) {
  return {.name = row.at(0).value_or(""), .max_id = integer(row.at(1)), .step = integer(row.at(2))};
}

}  // namespace

Result<std::vector<TagRow>> TagQuery::list(Session& session) const {
  const Result<Rows> rows = session.run({select_});
  if (!rows) return rows.error();
  std::vector<TagRow> tags;
  tags.reserve(rows->size());
  for (const Row& row : *rows) tags.push_back(to_tag(row));
  return tags;
}

Result<std::optional<TagRow>> TagQuery::find(Session& session, const std::string& tag) const {
  const Result<Rows> rows =
      session.run({fmt::format("{} WHERE {} = {}", select_, name_column_, literal(tag))});
  if (!rows) return rows.error();
  return rows->empty() ? std::nullopt : std::optional(to_tag(rows->front()));
}

}  // namespace leafd::mysql
