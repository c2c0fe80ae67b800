#include "load/recorder.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leafd::load {

void Recorder::note_reply(const std::string& path, std::string_view body, LastIds& last_ids,
                          double due, double now) {
  if (!check_ids(path, body, last_ids))
    return note_failure("not the IDs that were asked for", due, now);
  note_request(due, now);
}

void Recorder::note_request(double due, double now) {
  ++results_.requests;
  const double ms = (now - due) * 1000;
  slice_latencies_.add(ms);
  if (due >= plan_.warmup) latencies_.add(ms);
}

bool Recorder::check_ids(const std::string& path, std::string_view body, LastIds& last_ids) {
  IdSet& seen = seen_[path];
  std::int64_t& last = last_ids.try_emplace(&seen, -1).first->second;
  int count = 0;
  for (; !body.empty(); ++count) {
    const auto [line, rest] = cut(body, '\n');
    body = rest;
    const std::int64_t id = parse_integer(line).value_or(-1);
    if (id < 0) return false;
    ++results_.ids;
    if (std::exchange(last, id) >= id) ++results_.out_of_order;
    if (!seen.insert(id) && ++results_.duplicates == 1) {
      warn(fmt::format("The first duplicate was {}, from {}.", id, path));
    }
  }
  return count == plan_.count;
}

void Recorder::note_failure(std::string_view cause, double due, double now) {
  // With its latency, or a stall that outlasts the timeout would improve the percentiles.
  note_request(due, now);
  ++results_.errors;
  ++results_.errors_by_cause[std::string(cause)];
  ++slice_errors_;
}

void Recorder::end_slice(double now) {
  const Histogram slice = std::exchange(slice_latencies_, {});
  const double length = now - std::exchange(results_.seconds, now);
  results_.timeline.push_back({.at_seconds = now,
                               .rate = static_cast<double>(slice.count() - slice_errors_) / length,
                               .p50_ms = slice.percentile(0.5),
                               .p99_ms = slice.percentile(0.99),
                               .max_ms = slice.max(),
                               .errors = std::exchange(slice_errors_, 0)});
  results_.p50_ms = latencies_.percentile(0.5);
  results_.p99_ms = latencies_.percentile(0.99);
  results_.p999_ms = latencies_.percentile(0.999);
  results_.max_ms = latencies_.max();
}

}  // namespace leafd::load
