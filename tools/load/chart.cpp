#include "load/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/text.h"
#include "load/verdict.h"

namespace leafd::load {
namespace {

constexpr double width = 860;
constexpr double left = 64;
constexpr double right = width - 16;
constexpr double legend_height = 36;
constexpr double panel_height = 128;
constexpr double plot_height = 90;
// These colours can be told apart with any kind of colour blindness.
constexpr std::array colours{"#d55e00", "#009e73", "#0072b2", "#e69f00", "#cc79a7"};

struct Panel {
  const char* title;
  double (*value)(const Slice&);
  bool is_latency;  // If so, the scale is logarithmic, and slices without requests are left out.
};

constexpr std::array<Panel, 5> panels{{
    {"Replies per second", [](const Slice& slice) { return slice.rate; }, false},
    {"p50 latency, ms", [](const Slice& slice) { return slice.p50_ms; }, true},
    {"p99 latency, ms", [](const Slice& slice) { return slice.p99_ms; }, true},
    {"Highest latency, ms", [](const Slice& slice) { return slice.max_ms; }, true},
    {"Errors", [](const Slice& slice) { return static_cast<double>(slice.errors); }, false},
}};

// The first of 1, 2, 5, 10, 20, ... that is at least `value`.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= value) return factor * power;
  }
  return 10 * power;
}

// The values of a panel's grid lines, from the bottom up. They are drawn evenly spaced.
std::vector<double> grid_of(const Panel& panel, std::span<const Results> runs) {
  double highest = 1;
  for (const Results& run : runs) {
    for (const Slice& slice : run.timeline) highest = std::max(highest, panel.value(slice));
  }
  const double step = round_up(std::max(1.0, highest / 4));
  std::vector<double> grid{panel.is_latency ? 0.01 : 0};
  while (grid.back() < highest)
    grid.push_back(panel.is_latency ? grid.back() * 10 : grid.back() + step);
  return grid;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     escape_html(text));
}

std::string draw_panel(const Panel& panel, std::span<const Results> runs, double top,
                       double seconds) {
  const std::vector<double> grid = grid_of(panel, runs);
  const auto y_of = [&](double value) {
    const double share = panel.is_latency
                             ? std::log(value / grid.front()) / std::log(grid.back() / grid.front())
                             : value / grid.back();
    return top + panel_height - 12 - plot_height * std::max(0.0, share);
  };
  std::string svg = "<g font-weight='bold'>" + label(left, top + 16, "start", panel.title) + "</g>";
  for (const double value : grid) {
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>", left, y_of(value), right);
    svg += label(left - 6, y_of(value) + 4, "end", fmt::format("{:.7g}", value));
  }
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::string path;
    char pen = 'M';
    for (const Slice& slice : runs[i].timeline) {
      if (panel.is_latency && slice.max_ms == 0) {
        pen = 'M';
        continue;
      }
      path +=
          fmt::format("{}{:.1f} {:.1f}h0", std::exchange(pen, 'L'),
                      left + (right - left) * slice.at_seconds / seconds, y_of(panel.value(slice)));
    }
    svg += fmt::format(
        "<path d='{}' fill='none' stroke='{}' stroke-width='2' "
        "stroke-linecap='round' stroke-linejoin='round'/>\n",
        path, colours.at(i % colours.size()));
  }
  return svg;
}

// Runs that are compared mostly have the same spike, which is then shaded once.
std::string shade_spikes(std::span<const Results> runs, double top, double bottom, double seconds) {
  std::set<std::pair<double, double>> spikes;
  for (const Results& run : runs) {
    for (const Phase& phase : run.phases) {
      if (phase.name == "spike" && phase.from_seconds < run.cut_short_at.value_or(seconds))
        spikes.emplace(phase.from_seconds, std::min(phase.to_seconds, seconds));
    }
  }
  std::string svg;
  const double scale = (right - left) / seconds;
  for (const auto& [from, to] : spikes) {
    svg += fmt::format(
        "<rect class='spike' x='{:.1f}' y='{}' width='{:.1f}' height='{}' fill='#0072b2' "
        "fill-opacity='0.1'/>",
        left + scale * from, top, scale * (to - from), bottom - top);
    svg += label(left + scale * (from + to) / 2, top - 3, "middle", "spike");
  }
  return svg;
}

struct Heading {
  std::string text;
  const char* colour;
};

std::string draw_below(const std::vector<Heading>& headings, std::span<const Results> runs) {
  constexpr double line_height = 18;
  std::string opening;
  double top = 0;
  for (const auto& [text, colour] : headings) {
    // SVG does not wrap text, so each fault of a verdict gets a line of its own.
    for (const std::string_view line : split(text, ';')) {
      top += line_height;
      opening += fmt::format("<g fill='{}'>{}</g>", colour, label(left, top, "start", line));
    }
  }
  const double bottom = top + legend_height + panel_height * panels.size();
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {} {}' font-family='sans-serif' "
      "font-size='12' fill='#222'>\n<rect width='100%' height='100%' fill='white'/>\n{}",
      width, bottom + 16, opening);

  double seconds = 0.1;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    seconds = std::max(seconds, runs[i].seconds);
    const double x =
        left + (right - left) * static_cast<double>(i) / static_cast<double>(runs.size());
    if (runs[i].name.empty()) continue;
    svg += fmt::format("<path d='M{:.0f} {}h24' stroke='{}' stroke-width='4'/>", x, top + 14,
                       colours.at(i % colours.size()));
    svg += label(x + 30, top + 18, "start", runs[i].name);
  }
  top += legend_height;
  svg += shade_spikes(runs, top, bottom - 12, seconds);
  for (const Panel& panel : panels) {
    svg += draw_panel(panel, runs, top, seconds);
    top += panel_height;
  }
  const double step = round_up(seconds / 12);
  for (int i = 0; i * step <= seconds; ++i) {
    svg += label(left + (right - left) * i * step / seconds, bottom + 6, "middle",
                 fmt::format("{:g} s", i * step));
  }
  return svg + "</svg>\n";
}

}  // namespace

std::string draw_chart(std::span<const Results> runs) {
  return draw_below({}, runs);
}

std::string svg_report(std::span<const Results> runs) {
  std::vector<Heading> headings;
  for (const Results& run : runs) headings.push_back({verdict_of(run), verdict_colour_of(run)});
  headings.push_back({criteria_of(runs.front()), "#222"});
  return draw_below(headings, runs);
}

}  // namespace leafd::load
