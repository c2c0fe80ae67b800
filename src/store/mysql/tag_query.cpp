#include "store/mysql/tag_query.h"

#include <fmt/format.h>

#include <unordered_map>

namespace leafd::mysql {
namespace {

template <typename T>
std::optional<T> option(const std::optional<std::string>& column) {
  return column ? std::optional(static_cast<T>(integer(column))) : std::nullopt;
}

// Not a JOIN, which fails if the two tables differ in collation.
std::vector<TagRow> combine(const Rows& tag_rows, const Rows& option_rows) {
  std::unordered_map<std::string, TagOptions> options;
  for (const Row& row : option_rows) {
    options[row.at(0).value_or("")] = {.max_step = option<std::int64_t>(row.at(1)),
                                       .strict_order = option<bool>(row.at(2)),
                                       .id_limit = option<std::int64_t>(row.at(3))};
  }
  std::vector<TagRow> tags;
  tags.reserve(tag_rows.size());
  for (const Row& row : tag_rows) {
    TagRow& tag = tags.emplace_back(TagRow{
        row.at(0).value_or(""), integer(row.at(1)), integer(row.at(2)), {}, integer(row.at(3))});
    if (const auto own = options.find(tag.name); own != options.end()) tag.options = own->second;
  }
  return tags;
}

}  // namespace

Result<std::vector<TagRow>> TagQuery::list(Session& session) {
  return read(session, std::nullopt);
}

Result<std::optional<TagRow>> TagQuery::find(Session& session, const std::string& tag) {
  const Result<std::vector<TagRow>> tags = read(session, tag);
  if (!tags) return tags.error();
  return tags->empty() ? std::nullopt : std::optional(tags->front());
}

// One round trip, and a second only when the table of options has just come or gone.
Result<std::vector<TagRow>> TagQuery::read(Session& session,
                                           const std::optional<std::string>& tag) {
  const auto where = [&](std::string_view column) {
    return tag ? fmt::format(" WHERE {} = {}", column, literal(*tag)) : "";
  };
  const auto ask = [&] {
    return session.run_each({
        R"(SHOW TABLES LIKE 'leaf\_tag\_option')",
        select_ + where(name_column_),
        has_options_ ? "SELECT biz_tag, max_step, strict_order, id_limit FROM leaf_tag_option" +
                           where("biz_tag")
                     : "DO 0",
    });
  };
  Result<std::vector<Rows>> results = ask();
  if (has_options_ && results.failed_with(ErrorCode::misconfigured)) {
    has_options_ = false;
    results = ask();
  }
  if (results && !has_options_ && !results->at(0).empty()) {
    has_options_ = true;
    results = ask();
  }
  if (!results) return results.error();
  return combine(results->at(1), results->at(2));
}

Status write_options(Session& session, const std::string& tag, const TagOptions& options) {
  const auto column = [](const auto& value) { return value ? fmt::to_string(*value) : "NULL"; };
  return session.execute(
      fmt::format("REPLACE INTO leaf_tag_option (biz_tag, max_step, strict_order, id_limit) VALUES "
                  "({}, {}, {}, {})",
                  literal(tag), column(options.max_step), column(options.strict_order),
                  column(options.id_limit)));
}

}  // namespace leafd::mysql
