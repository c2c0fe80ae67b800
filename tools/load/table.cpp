#include "load/table.h"

#include <algorithm>

#include "base/text.h"

namespace leafd::load {
namespace {

// A name must not start a line of its own, or send commands to the terminal.
std::string on_one_line(const std::string& cell) {
  const auto is_control = [](unsigned char c) { return std::iscntrl(c) != 0; };
  return std::ranges::any_of(cell, is_control) ? in_quotes(cell) : cell;
}

}  // namespace

std::string Table::as_text() const {
  if (rows.empty()) return "";
  std::vector<std::vector<std::string>> lines{headings};
  for (const auto& row : rows) lines.push_back(mapped(row, on_one_line));
  std::vector<std::size_t> widths(headings.size());
  for (const auto& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text = "\n" + title + "\n";
  for (const auto& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      text += i >= first_figure && i <= last_figure ? fmt::format("  {:>{}}", line[i], widths[i])
                                                    : fmt::format("  {:<{}}", line[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string Table::as_html() const {
  if (rows.empty()) return "";
  const auto line = [&](const std::vector<std::string>& cells, std::string_view element) {
    std::string html = "<tr>";
    for (std::size_t i = 0; i < cells.size(); ++i) {
      html += fmt::format("<{0}{1}>{2}</{0}>", element,
                          i >= first_figure && i <= last_figure ? " class='figure'" : "",
                          escape_html(cells[i]));
    }
    return html + "</tr>\n";
  };
  std::string html = "<h3>" + escape_html(title) + "</h3>\n<div><table>\n" + line(headings, "th");
  for (const auto& row : rows) html += line(row, "td");
  return html + "</table></div>\n";
}

}  // namespace leafd::load
