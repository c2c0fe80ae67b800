#pragma once

#include <algorithm>
#include <array>

#include "base/clock.h"

namespace leafd {

// A coarse histogram of calls to a store. Not thread-safe.
struct Latencies {
  static constexpr std::array<Duration, 11> bounds{1ms,   2500us, 5ms,   10ms, 25ms, 50ms,
                                                   100ms, 250ms,  500ms, 1s,   3s};

  std::array<std::int64_t, bounds.size() + 1> counts{};  // Up to each bound, and then the rest.
  Duration sum{};

  void add(Duration latency) {
    ++counts.at(std::lower_bound(bounds.begin(), bounds.end(), latency) - bounds.begin());
    sum += latency;
  }
};

}  // namespace leafd
