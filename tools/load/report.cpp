#include "load/report.h"

#include <algorithm>

#include "base/text.h"
#include "embedded.h"
#include "load/chart.h"
#include "load/table.h"
#include "load/verdict.h"

namespace leafd::load {
namespace {

std::string hundredths(double figure) {
  return fmt::format("{:.2f}", figure);
}

std::vector<std::pair<std::string, std::int64_t>> commonest_first(const Causes& causes) {
  std::vector<std::pair<std::string, std::int64_t>> sorted(causes.begin(), causes.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& cause) { return cause.second; });
  return sorted;
}

Table totals_table(std::span<const Results> runs) {
  Table table{"The whole run",
              {"requests", "per second", "errors", "IDs", "duplicates", "out of order", "p50 ms",
               "p99 ms", "p99.9 ms", "max ms", ""},
              0,
              9};
  for (const Results& run : runs) {
    table.rows.push_back({std::to_string(run.requests),
                          fmt::format("{:.0f}", static_cast<double>(run.requests) / run.seconds),
                          std::to_string(run.errors), std::to_string(run.ids),
                          std::to_string(run.duplicates), std::to_string(run.out_of_order),
                          hundredths(run.p50_ms), hundredths(run.p99_ms), hundredths(run.p999_ms),
                          hundredths(run.max_ms), run.name});
  }
  return table;
}

Table phase_table(const std::string& title, const std::vector<Phase>& phases) {
  Table table{
      title,
      {"phase", "from s", "to s", "requests", "errors", "p50 ms", "p99 ms", "max ms", "criteria"},
      1,
      7};
  for (const Phase& phase : phases) {
    table.rows.push_back({phase.name, fmt::format("{:.1f}", phase.from_seconds),
                          fmt::format("{:.1f}", phase.to_seconds), std::to_string(phase.requests),
                          std::to_string(phase.errors), hundredths(phase.p50_ms),
                          hundredths(phase.p99_ms), hundredths(phase.max_ms), phase.outcome});
  }
  return table;
}

Table cause_table(const std::string& title, const Causes& causes) {
  Table table{title, {"cause", "requests"}, 1, 1};
  for (const auto& [cause, count] : commonest_first(causes))
    table.rows.push_back({cause, std::to_string(count)});
  return table;
}

Table share_table(const std::string& title, const std::string& noun,
                  const std::vector<Share>& shares) {
  constexpr std::size_t most_causes_in_row = 3;
  Table table{title, {noun, "requests", "errors", "p50 ms", "p99 ms", "max ms", "causes"}, 1, 5};
  for (const Share& share : shares) {
    auto causes = mapped(commonest_first(share.errors_by_cause), [](const auto& cause) {
      return fmt::format("{} {}", cause.second, cause.first);
    });
    if (causes.size() > most_causes_in_row) {
      causes.resize(most_causes_in_row);
      causes.emplace_back("...");
    }
    table.rows.push_back({share.name, std::to_string(share.requests), std::to_string(share.errors),
                          hundredths(share.p50_ms), hundredths(share.p99_ms),
                          hundredths(share.max_ms), joined(causes)});
  }
  return table;
}

std::string prefix_of(const Results& run, std::span<const Results> runs) {
  return runs.size() > 1 ? run.name + ": " : "";
}

std::vector<Table> tables_of(std::span<const Results> runs) {
  std::vector<Table> tables{totals_table(runs)};
  for (const Results& run : runs) {
    const std::string prefix = prefix_of(run, runs);
    tables.push_back(phase_table(prefix + "By phase", run.phases));
    tables.push_back(cause_table(prefix + "Failures by cause", run.errors_by_cause));
    tables.push_back(share_table(prefix + "By node", "node", run.nodes));
    tables.push_back(share_table(prefix + "By tag", "tag", run.tags));
  }
  return tables;
}

// The lines between the verdicts and the tables.
std::vector<std::string> notes_of(std::span<const Results> runs) {
  constexpr std::size_t most_urls = 5;
  std::vector<std::string> notes{criteria_of(runs.front())};
  for (const Results& run : runs) {
    const std::string prefix = prefix_of(run, runs);
    const auto urls = std::span(run.urls).first(std::min(run.urls.size(), most_urls));
    if (!urls.empty()) {
      notes.push_back(fmt::format("{}Requested: {}{}", prefix, joined(urls),
                                  urls.size() < run.urls.size() ? ", ..." : ""));
    }
    for (const std::string& warning : run.warnings) notes.push_back(prefix + warning);
  }
  return notes;
}

}  // namespace

std::string progress_line(const Results& so_far) {
  const Slice& latest = so_far.timeline.back();
  return fmt::format(
      "{:4.0f} s {:8.0f} replies/s   p99 {:8.2f} ms   so far: {} IDs, {} errors, {} duplicates",
      so_far.seconds, latest.rate, latest.p99_ms, so_far.ids, so_far.errors, so_far.duplicates);
}

std::string text_report(std::span<const Results> runs) {
  std::string text;
  for (const Results& run : runs) text += verdict_of(run) + "\n";
  for (const std::string& note : notes_of(runs)) text += note + "\n";
  for (const Table& table : tables_of(runs)) text += table.as_text();
  return text;
}

std::string html_report(std::span<const Results> runs) {
  std::string html;
  for (const Results& run : runs) {
    html += fmt::format("<h2 style='color: {}'>{}</h2>\n", verdict_colour_of(run),
                        escape_html(verdict_of(run)));
  }
  for (const std::string& note : notes_of(runs)) html += "<p>" + escape_html(note) + "</p>\n";
  for (const Table& table : tables_of(runs)) html += table.as_html();
  return fmt::format(embedded::report_html, fmt::arg("findings", html),
                     fmt::arg("chart", draw_chart(runs)));
}

}  // namespace leafd::load
