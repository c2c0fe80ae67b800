#include "stores/mysql/tag_query.h"

#include <fmt/format.h>

#include <unordered_map>

namespace leafd::mysql {
namespace {

std::unordered_map<std::string_view, const Row*> by_first_column(const Rows& rows) {
  std::unordered_map<std::string_view, const Row*> index(rows.size());
  for (const Row& row : rows) {
    if (const std::optional<std::string>& name = row.at(0)) index[*name] = &row;
  }
  return index;
}

}  // namespace

Result<std::vector<TagRow>> TagQuery::list() {
  // Always read the layout again, because columns and grants can change while the table's creation
  // time stays the same.
  TRY(catalog_->survey(session_));
  return read({});
}

Result<std::vector<std::optional<TagRow>>> TagQuery::find(std::span<const std::string> tags) {
  if (tags.empty()) return {};
  return rows_by_tag(tags, TRY(read(tags)));
}

// This takes one round trip, unless the tables have changed since the layout was last read.
Result<std::vector<TagRow>> TagQuery::read(std::span<const std::string> tags) {
  layout_ = catalog_->layout();
  for (int attempts = 0; attempts < 3; ++attempts) {
    const Result<std::vector<Rows>> answers = session_.run_each(statements_for(tags));
    if (!answers && !answers.needs_operator()) return answers.error();
    if (answers) {
      glance_ = Catalog::to_glance(answers->back());
      table_.server = session_.server();
      table_.created = glance_.created.counters;
      if (glance_.created == layout_.created) return combine(*answers);
    }
    const Layout surveyed = TRY(catalog_->survey(session_));
    if (std::exchange(layout_, surveyed) == surveyed && !answers) return answers.error();
  }
  return Error{ErrorCode::store_unavailable, "the tables keep being created anew; retry"};
}

// The order of these statements matters. Stamps are read after counters, so if we see a lifted
// counter, we also see the stamp that was renewed with it. The creation times are read last, to
// reveal a table that was replaced during the reads.
std::vector<std::string> TagQuery::statements_for(std::span<const std::string> tags) const {
  const std::string names = literals(tags);
  const auto is_wanted = [&](std::string_view column) {
    return tags.empty() ? "TRUE" : fmt::format("{} IN ({})", column, names);
  };
  // COUNT(*) is the number of rows that an UPDATE for one name would change. The GROUP BY can use
  // the index. With a join it would need a temporary table, which takes seconds for 100,000 tags.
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

// The tables are joined here, because an SQL JOIN fails if they differ in collation.
Result<std::vector<TagRow>> TagQuery::combine(const std::vector<Rows>& answers) const {
  const auto options = by_first_column(answers.at(1));
  const auto stamps = by_first_column(answers.at(2));
  std::vector<TagRow> tags;
  tags.reserve(answers.at(0).size());
  for (const Row& row : answers.at(0)) {
    TagRow& tag = tags.emplace_back(to_tag_row(row));
    if (const auto own = options.find(tag.name); own != options.end())
      tag.options = to_options(std::span(*own->second).subspan(1));
    if (layout_.has_stamps) tag.stamp.match = Stamp::Match::missing;
    if (const auto own = stamps.find(tag.name); own != stamps.end()) {
      tag.stamp = TRY(to_stamp(std::span(*own->second).subspan(1), table_));
    }
  }
  return tags;
}

Status TagQuery::write_options(const std::string& tag, const TagOptions& options) {
  if (needs_newer_columns(options) && !TRY(catalog_->survey(session_)).has_protection_options) {
    return Error{ErrorCode::bad_schema,
                 "leaf_tag_option lacks the columns clock_floor and safety_gap; run `leafd "
                 "init-db`, which adds them"};
  }
  return session_.execute("REPLACE INTO " + options_row(literal(tag), options));
}

}  // namespace leafd::mysql
