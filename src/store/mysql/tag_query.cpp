#include "store/mysql/tag_query.h"

#include <fmt/format.h>

#include <unordered_map>

namespace leafd::mysql {
namespace {

template <typename T>
std::optional<T> option(const std::optional<std::string>& column) {
  return column ? std::optional(static_cast<T>(integer(column))) : std::nullopt;
}

TagOptions to_options(const Row& row) {
  return {.max_step = option<std::int64_t>(row.at(1)),
          .strict_order = option<bool>(row.at(2)),
          .id_limit = option<std::int64_t>(row.at(3)),
          .clock_floor = option<bool>(row.at(4)),
          .safety_gap = option<std::int64_t>(row.at(5))};
}

std::unordered_map<std::string_view, const Row*> by_first_column(const Rows& rows) {
  std::unordered_map<std::string_view, const Row*> index(rows.size());
  for (const Row& row : rows) {
    if (const std::optional<std::string>& name = row.at(0)) index[*name] = &row;
  }
  return index;
}

}  // namespace

Result<std::vector<TagRow>> TagQuery::list() {
  // New columns and grants need not change a table's creation time.
  if (const Result<Layout> surveyed = catalog_->survey(session_); !surveyed)
    return surveyed.error();
  return read({});
}

Result<std::vector<std::optional<TagRow>>> TagQuery::find(std::span<const std::string> tags) {
  if (tags.empty()) return {};
  const Result<std::vector<TagRow>> rows = read(tags);
  if (!rows) return rows.error();
  std::vector<std::optional<TagRow>> found(tags.size());
  for (std::size_t i = 0; i < tags.size(); ++i) {
    const auto row =
        tags.size() == 1 ? rows->begin() : std::ranges::find(*rows, tags[i], &TagRow::name);
    if (row != rows->end()) found[i] = *row;
  }
  return found;
}

// One round trip, unless the tables have changed since the last survey.
Result<std::vector<TagRow>> TagQuery::read(std::span<const std::string> tags) {
  layout_ = catalog_->layout();
  for (int attempts = 0; attempts < 3; ++attempts) {
    const Result<std::vector<Rows>> answers = session_.run_each(statements_for(tags));
    if (!answers && !answers.failed_with(ErrorCode::misconfigured)) return answers.error();
    if (answers) {
      glance_ = Catalog::to_glance(answers->back());
      table_.server = session_.server();
      table_.created = glance_.created.counters;
      if (glance_.created == layout_.created) return combine(*answers);
    }
    const Result<Layout> surveyed = catalog_->survey(session_);
    if (!surveyed) return surveyed.error();
    if (std::exchange(layout_, *surveyed) == *surveyed && !answers) return answers.error();
  }
  return Error{ErrorCode::store_unavailable, "the tables keep being created anew; retry"};
}

// The order matters. A stamp that is read after its counter is never older than that counter's
// lift, and a glance at the end shows a table that was replaced during the reads.
std::vector<std::string> TagQuery::statements_for(std::span<const std::string> tags) const {
  const std::string names = literals(tags);
  const auto is_wanted = [&](std::string_view column) {
    return tags.empty() ? "TRUE" : fmt::format("{} IN ({})", column, names);
  };
  // The grouping counts the rows that an UPDATE for one name would change. It follows the index;
  // with a join it would go through a temporary table, which takes seconds for 100,000 tags.
  const std::string tag_column = identifier(catalog_->table().tag_column);
  return {
      fmt::format("SELECT {}, {}, COUNT(*) FROM {} WHERE {} GROUP BY {}", columns_,
                  layout_.has_update_time ? "FLOOR(UNIX_TIMESTAMP(update_time))" : "NULL",
                  identifier(table_.name), is_wanted(tag_column), tag_column),
      layout_.has_options
          ? fmt::format("SELECT biz_tag, max_step, strict_order, id_limit, {} FROM leaf_tag_option "
                        "WHERE {}",
                        layout_.has_protection_options ? "clock_floor, safety_gap" : "NULL, NULL",
                        is_wanted("biz_tag"))
          : "DO 0",
      layout_.has_stamps ? select_stamps(catalog_->table().name) + " AND " + is_wanted("biz_tag")
                         : "DO 0",
      catalog_->glance_statement(),
  };
}

// Not a JOIN, which fails if the tables differ in collation.
Result<std::vector<TagRow>> TagQuery::combine(const std::vector<Rows>& answers) const {
  const auto options = by_first_column(answers.at(1));
  const auto stamps = by_first_column(answers.at(2));
  std::vector<TagRow> tags;
  tags.reserve(answers.at(0).size());
  for (const Row& row : answers.at(0)) {
    const bool is_ambiguous = integer(row.at(4)) > 1;
    TagRow& tag = tags.emplace_back(TagRow{.name = row.at(0).value_or(""),
                                           .max_id = is_ambiguous ? -1 : integer(row.at(1)),
                                           .step = integer(row.at(2)),
                                           .updated = integer(row.at(3)),
                                           .is_ambiguous = is_ambiguous});
    if (const auto own = options.find(tag.name); own != options.end())
      tag.options = to_options(*own->second);
    if (layout_.has_stamps) tag.stamp.match = Stamp::Match::missing;
    if (const auto own = stamps.find(tag.name); own != stamps.end()) {
      const Result<Stamp> stamp = to_stamp(*own->second, table_);
      if (!stamp) return stamp.error();
      tag.stamp = *stamp;
    }
  }
  return tags;
}

Status TagQuery::write_options(const std::string& tag, const TagOptions& options) {
  const auto column = [](const auto& value) { return value ? fmt::to_string(*value) : "NULL"; };
  std::string names = "biz_tag, max_step, strict_order, id_limit";
  std::string values = fmt::format("{}, {}, {}, {}", literal(tag), column(options.max_step),
                                   column(options.strict_order), column(options.id_limit));
  if (options.clock_floor || options.safety_gap) {
    const Result<Layout> layout = catalog_->survey(session_);
    if (!layout) return layout.error();
    if (!layout->has_protection_options) {
      return Error{ErrorCode::misconfigured,
                   "leaf_tag_option lacks the columns clock_floor and safety_gap; run `leafd "
                   "init-db`, which adds them"};
    }
    names += ", clock_floor, safety_gap";
    values += fmt::format(", {}, {}", column(options.clock_floor), column(options.safety_gap));
  }
  return session_.execute(
      fmt::format("REPLACE INTO leaf_tag_option ({}) VALUES ({})", names, values));
}

}  // namespace leafd::mysql
