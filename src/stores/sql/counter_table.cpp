#include "stores/sql/counter_table.h"

#include <boost/algorithm/string/case_conv.hpp>

#include "base/log.h"

namespace leafd {

Result<CounterTable::Survey> CounterTable::survey(SqlLink& link) {
  TableNames names = tables();
  names.emplace_back("leaf_stamp");
  std::vector<std::optional<std::int64_t>> copies = TRY(link.read_state(names)).copies;
  Layout layout = TRY(read_layout(link));
  const bool has_origin_table = copies.at(1).has_value();
  const bool has_stamp_table = copies.back().has_value();
  layout.has_stamps = keeps_stamps_ && has_origin_table && has_stamp_table;
  copies.pop_back();

  const std::lock_guard lock(mutex_);
  if (survey_.layout.has_options && !layout.has_options) {
    return Error{ErrorCode::store_unavailable,
                 "the table leaf_tag_option has vanished from {}, or the user has lost its grants "
                 "on it. Unless a dump is being loaded, bring it back or run `leafd init-db`; or "
                 "restart this node to go on without it",
                 describe(hosts().url)};
  }
  if (survey_.copies.empty() && !layout.has_options) logger().warn("{}", no_options_advice);
  return survey_ = {layout, copies};
}

CounterTable::Survey CounterTable::last_survey() const {
  const std::lock_guard lock(mutex_);
  return survey_;
}

Result<Layout> CounterTable::to_layout(std::map<std::string, std::string> types) const {
  for (const char* column : {"biz_tag", "max_id", "step"}) {
    if (shape_.is_stub || types.contains(column)) continue;
    return Error{ErrorCode::bad_schema,
                 "the table {} has no column {}, or the user may not read it; if it has another "
                 "name there, rename it",
                 in_quotes(name()), in_quotes(column)};
  }
  const std::string& type = types[boost::to_lower_copy(shape_.counter_column)];
  // The columns of a stub table are named by settings, and the server's error for a missing one
  // leads there.
  if (shape_.is_stub && type.empty()) return Layout();
  const std::optional<std::int64_t> highest = highest_integer(type);
  if (!highest) {
    return Error{ErrorCode::bad_schema,
                 "the column {} of {} is of type {}, in which IDs cannot be counted exactly; alter "
                 "it to BIGINT",
                 in_quotes(shape_.counter_column), in_quotes(name()), type};
  }
  // An update_time of any other type is neither read nor written.
  const std::string& time = types["update_time"];
  const bool has_time = time.starts_with("timestamp") || time.starts_with("datetime");
  return Layout{type, *highest, has_time && !shape_.is_stub};
}

Finding CounterTable::judge_columns(const SqlLink& link, const Layout& layout,
                                    bool has_unique_key) const {
  if (!has_unique_key) {
    return {failure, "schema",
            fmt::format("a tag can have two rows; run ALTER TABLE {} ADD UNIQUE ({})",
                        link.identifier(name()),
                        shape_.is_stub ? link.identifier(shape_.tag_column) : shape_.tag_column)};
  }
  if (layout.highest_counter == int64_max)
    return {ok, "schema", "tags have a unique key and a counter of 64 bits"};
  return {warning, "schema",
          fmt::format("{} is of type {}, which fills up; alter it to BIGINT",
                      link.identifier(shape_.counter_column), layout.counter_type)};
}

// A type is written as "integer", "int(10) unsigned" or "numeric(20,0)".
std::optional<std::int64_t> highest_integer(std::string_view type) {
  const auto [name, sizes] = cut(cut(type, ' ').first, '(');
  if (name == "bigint" || type == "numeric") return int64_max;
  if ((name == "decimal" || name == "numeric") && sizes.ends_with(",0)")) {
    const std::int64_t digits = parse_integer(cut(sizes, ',').first).value_or(1);
    return parse_integer(std::string(digits, '9')).value_or(int64_max);
  }
  const std::map<std::string_view, int> widths{
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"integer", 32}};
  const auto width = widths.find(name);
  if (width == widths.end()) return std::nullopt;
  const int sign_bits = type.find("unsigned") == type.npos ? 1 : 0;
  return (std::int64_t{1} << (width->second - sign_bits)) - 1;
}

}  // namespace leafd
