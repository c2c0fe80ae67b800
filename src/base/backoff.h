#pragma once

#include <algorithm>

#include "base/clock.h"

namespace leafd {

// The delay before each retry of something that keeps failing. It starts at 25 ms, and doubles up
// to `longest`. Not thread-safe.
class Backoff {
 public:
  explicit Backoff(Duration longest) : longest_(longest) {}

  // Counts a failure, and returns how long to wait after it.
  Duration next_delay() {
    failures_ = std::min(failures_ + 1, 20);
    return std::min<Duration>(longest_, 25ms * (1 << (failures_ - 1)));
  }
  void reset() { failures_ = 0; }
  // Since the last reset, up to 20.
  int failures() const { return failures_; }

 private:
  Duration longest_;
  int failures_ = 0;
};

}  // namespace leafd
