#pragma once

#include <optional>

#include "base/clock.h"
#include "base/error.h"

namespace leafd {

// What the dashboard and the metrics show of a scheme other than segments.
struct SchemeStatus {
  struct Lease {
    std::optional<std::int64_t> worker;
    Duration left{};
    std::int64_t clock_offset_ms = 0;
  };

  std::string name;
  bool is_used = false;
  std::int64_t issued = 0;
  Status health{};               // Why it could not issue now.
  std::optional<Lease> lease{};  // For the schemes that need one.
};

}  // namespace leafd
