#pragma once

#include <fmt/format.h>

#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {

inline constexpr std::int64_t usual_gap = 10'000'000;

// How many whole gaps lie between a counter and an ID. The first ID after a loss cannot be foreseen
// exactly: if a listing notices the loss during a refill, that refill's range is dropped as well.
inline std::int64_t gaps_between(std::int64_t counter, std::int64_t id) {
  return (id - counter) / usual_gap;
}

// The flags of a node that reserves only when it is asked to, so that a test can foresee its IDs.
inline Args on_demand(const std::string& db, const Args& settings = {}) {
  return set(Args{"db=" + db, "segment.prefetch=false", "segment.adaptive=false",
                  "segment.wait_ms=30000"} +
             settings);
}

// Runs a command of leafd on that database.
inline Finished run_on(const Database& db, const Args& args) {
  return run_leafd(args + Args{"--db", db.url_text()});
}

inline std::string marks_file(const Node& node) {
  for (const auto& entry : std::filesystem::directory_iterator(node.state_dir())) {
    if (entry.path().filename().string().starts_with("marks-")) return entry.path();
  }
  throw std::runtime_error("there is no file of marks");
}

}  // namespace leafd::test
