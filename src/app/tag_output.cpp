#include "app/tag_output.h"

#include <fmt/format.h>

#include "base/text.h"

namespace leafd::app {
namespace {

template <typename T>
std::string text_or(const std::optional<T>& value, const char* otherwise) {
  return value ? fmt::to_string(*value) : otherwise;
}

// IDs are strings, as in every reply.
std::string json_id(const std::optional<std::int64_t>& id) {
  return id ? fmt::format("\"{}\"", *id) : "null";
}

void print_json(const std::vector<TagRow>& rows) {
  std::vector<std::string> objects;
  objects.reserve(rows.size());
  for (const TagRow& row : rows) {
    const TagOptions& options = row.options;
    objects.push_back(fmt::format(
        R"({{"name":{},"max_id":"{}","step":{},"max_step":{},"strict_order":{},"id_limit":{},)"
        R"("clock_floor":{},"safety_gap":{}}})",
        in_quotes(row.name), row.max_id, row.step, text_or(options.max_step, "null"),
        text_or(options.strict_order, "null"), json_id(options.id_limit),
        text_or(options.clock_floor, "null"), text_or(options.safety_gap, "null")));
  }
  fmt::print("[{}]\n", fmt::join(objects, ",\n "));
}

void print_table(const std::vector<TagRow>& rows) {
  std::size_t width = 3;
  for (const TagRow& row : rows) width = std::max(width, shown_name(row.name).size());
  const auto print_line = [width](const std::string& name, const auto&... columns) {
    fmt::print("{:<{}}", name, width);
    fmt::print(" {:>19} {:>10} {:>10} {:>12} {:>12} {:>11} {:>10}\n", columns...);
  };
  print_line("TAG", "MAX_ID", "STEP", "MAX_STEP", "STRICT_ORDER", "ID_LIMIT", "CLOCK_FLOOR",
             "SAFETY_GAP");
  for (const TagRow& row : rows) {
    const TagOptions& options = row.options;
    print_line(shown_name(row.name), row.max_id, row.step, text_or(options.max_step, "-"),
               text_or(options.strict_order, "-"), text_or(options.id_limit, "-"),
               text_or(options.clock_floor, "-"), text_or(options.safety_gap, "-"));
  }
}

}  // namespace

std::string shown_name(const std::string& name) {
  const std::string quoted = in_quotes(name);
  return quoted == '"' + name + '"' && name.find(' ') == name.npos && !name.empty() ? name : quoted;
}

void print_tags(std::vector<TagRow> rows, bool as_json) {
  std::ranges::stable_sort(rows, {}, &TagRow::name);
  as_json ? print_json(rows) : print_table(rows);
}

}  // namespace leafd::app
