#pragma once

#include <string>
#include <vector>

namespace leafd::load {

// A table of the report. Both forms are empty if it has no rows.
struct Table {
  std::string title;
  std::vector<std::string> headings;
  std::size_t first_figure = 0;  // The columns from here to `last_figure` are aligned right.
  std::size_t last_figure = 0;
  std::vector<std::vector<std::string>> rows{};

  std::string as_text() const;
  std::string as_html() const;
};

}  // namespace leafd::load
