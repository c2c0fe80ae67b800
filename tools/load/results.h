#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace leafd::load {

using Causes = std::map<std::string, std::int64_t>;

// The bounds that a run, and each of its phases, must keep.
struct Criteria {
  std::int64_t max_errors = 0;
  std::optional<double> max_p99_ms;
};

// The requests that ended in one slice of time.
struct Slice {
  double at_seconds = 0;  // The end of the slice.
  double rate = 0;        // Successes per second.
  double p50_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
  std::int64_t errors = 0;
};

// The requests that were due in one part of a run, such as its spike.
struct Phase {
  std::string name;
  double from_seconds = 0;
  double to_seconds = 0;
  std::int64_t requests = 0;
  std::int64_t errors = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
  std::string outcome{};  // "held", "missed", "cut short" or "not run".
};

// The requests to one node, or for one tag.
struct Share {
  std::string name;
  std::int64_t requests = 0;
  std::int64_t errors = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
  Causes errors_by_cause;
};

// The results of one run. The JSON output uses the same names, and docs/tuning.md sends
// its readers here for them.
struct Results {
  int version = 1;
  std::string name;
  std::vector<std::string> urls;
  std::string failure;  // Empty if the run passed.
  Criteria criteria;
  std::optional<double> cut_short_at;  // When a signal ended the run early.
  double seconds = 0;
  std::int64_t requests = 0;
  std::int64_t errors = 0;
  std::int64_t ids = 0;
  std::int64_t duplicates = 0;
  std::int64_t changed_serials = 0;  // Replies that gave a key another serial than its first.
  std::int64_t out_of_order = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double p999_ms = 0;
  double max_ms = 0;
  Causes errors_by_cause;
  std::vector<std::string> warnings;
  std::vector<Phase> phases;
  std::vector<Share> nodes;
  std::vector<Share> tags;
  std::vector<Slice> timeline;
};

std::string to_json_text(const Results& results);
Result<Results> from_json_text(const std::string& text);

}  // namespace leafd::load
