#include "app/tag_output.h"

#include <fmt/format.h>

#include "base/text.h"

namespace leafd::app {
namespace {

template <typename T>
std::string text_or(const std::optional<T>& value, const char* otherwise) {
  return value ? fmt::to_string(*value) : otherwise;
}

void print_json(const std::vector<TagRow>& rows) {
  std::vector<std::string> objects;
  objects.reserve(rows.size());
  for (const auto& [name, max_id, step, options, updated] : rows) {
    objects.push_back(fmt::format(
        R"({{"name":{},"max_id":"{}","step":{},"max_step":{},"strict_order":{},"id_limit":{}}})",
        in_quotes(name), max_id, step, text_or(options.max_step, "null"),
        text_or(options.strict_order, "null"),
        options.id_limit ? fmt::format("\"{}\"", *options.id_limit) : "null"));
  }
  fmt::print("[{}]\n", fmt::join(objects, ",\n "));
}

// Quoted only if it could be misread.
std::string shown_name(const std::string& name) {
  const std::string quoted = in_quotes(name);
  return quoted == '"' + name + '"' && name.find(' ') == name.npos && !name.empty() ? name : quoted;
}

void print_table(const std::vector<TagRow>& rows) {
  std::size_t width = 3;
  for (const TagRow& row : rows) width = std::max(width, shown_name(row.name).size());
  const auto print_line = [width](const std::string& name, const auto&... columns) {
    fmt::print("{:<{}}", name, width);
    fmt::print(" {:>19} {:>10} {:>10} {:>12} {:>12}\n", columns...);
  };
  print_line("TAG", "MAX_ID", "STEP", "MAX_STEP", "STRICT_ORDER", "ID_LIMIT");
  for (const auto& [name, max_id, step, options, updated] : rows) {
    print_line(shown_name(name), max_id, step, text_or(options.max_step, "-"),
               text_or(options.strict_order, "-"), text_or(options.id_limit, "-"));
  }
}

}  // namespace

void print_tags(std::vector<TagRow> rows, bool as_json) {
  std::ranges::stable_sort(rows, {}, &TagRow::name);
  as_json ? print_json(rows) : print_table(rows);
}

}  // namespace leafd::app
