#pragma once

#include <algorithm>
#include <cstdint>

namespace leafd {

// Counts events by the second in which they happen. Its owner numbers the seconds, so that counting
// needs no clock. It is not thread-safe.
class RateMeter {
 public:
  void add(std::int64_t events, std::int64_t second) {
    if (second != second_) {
      in_last_second_ = second == second_ + 1 ? in_this_second_ : 0;
      in_this_second_ = 0;
      second_ = second;
    }
    in_this_second_ += events;
  }

  // The events of the last whole second, or those of the present one if it already has more. So a
  // spike shows at once.
  std::int64_t rate(std::int64_t second) const {
    if (second == second_) return std::max(in_last_second_, in_this_second_);
    return second == second_ + 1 ? in_this_second_ : 0;
  }

 private:
  std::int64_t second_ = 0;
  std::int64_t in_this_second_ = 0;
  std::int64_t in_last_second_ = 0;
};

}  // namespace leafd
