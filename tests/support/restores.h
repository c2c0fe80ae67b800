#pragma once

#include <fmt/format.h>

#include "support/node.h"
#include "support/sql_server.h"

namespace leafd::test {

inline constexpr std::int64_t usual_gap = 10'000'000;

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
