#pragma once

#include <algorithm>

#include "base/clock.h"

namespace leafd {

// A token bucket that holds `burst` tokens and gains one every `interval`. Not thread-safe.
class RateLimit {
 public:
  explicit RateLimit(Duration interval, int burst = 1) : interval_(interval), burst_(burst) {}

  bool take(Time now) {
    const Time full_at = std::max(full_at_, now) + interval_;
    if (full_at > now + interval_ * burst_) return false;
    full_at_ = full_at;
    return true;
  }

  // Returns a token that take() gave out.
  void refund() { full_at_ -= interval_; }

 private:
  Duration interval_;
  int burst_;
  Time full_at_{};
};

}  // namespace leafd
