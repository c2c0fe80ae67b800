#include "load/breakdown.h"

#include <fmt/core.h>

#include <algorithm>

namespace leafd::load {

void add_cause(Causes& causes, const std::string& cause, std::int64_t count) {
  constexpr std::size_t most_causes = 24;
  causes[causes.size() < most_causes || causes.contains(cause) ? cause : "other"] += count;
}

void Breakdown::note(const std::string& name, std::optional<double> ms, const std::string& cause) {
  const auto [entry, is_new] = tallies_.try_emplace(name);
  auto& [share, latencies] = entry->second;
  if (is_new) share.name = name;
  ++share.requests;
  if (ms) latencies.add(*ms);
  if (cause.empty()) return;
  ++share.errors;
  add_cause(share.errors_by_cause, cause);
}

Share Breakdown::Tally::with_latencies() const {
  Share row = share;
  row.p50_ms = latencies.percentile(0.5);
  row.p99_ms = latencies.percentile(0.99);
  row.max_ms = latencies.max();
  return row;
}

std::vector<Share> Breakdown::rows() const {
  std::vector<Share> rows;
  rows.reserve(tallies_.size());
  for (const auto& [name, tally] : tallies_) rows.push_back(tally.with_latencies());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Share& row) { return std::pair(row.errors, row.p99_ms); });
  if (rows.size() <= most_rows) return rows;

  Tally rest;
  rest.share.name = fmt::format("({} others)", rows.size() - most_rows + 1);
  for (; rows.size() >= most_rows; rows.pop_back()) {
    const Share& row = rows.back();
    rest.share.requests += row.requests;
    rest.share.errors += row.errors;
    for (const auto& [cause, count] : row.errors_by_cause)
      add_cause(rest.share.errors_by_cause, cause, count);
    rest.latencies.merge(tallies_.at(row.name).latencies);
  }
  rows.push_back(rest.with_latencies());
  return rows;
}

}  // namespace leafd::load
