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
      // A long pause says nothing about the pace at which events come now.
      const bool follows_use = is_in_use(second);
      former_rate_ = follows_use ? rate_of_last_count() : 0;
      pause_ = follows_use ? second - second_ : 1;
      count_ = 0;
      second_ = second;
    }
    count_ += events;
  }

  // Events a second. A spike shows at once, and its end within two seconds. Events that come only
  // every few seconds are spread over the pause between them, which keeps their rate steady.
  double rate(std::int64_t second) const {
    if (second == second_) return std::max(former_rate_, rate_of_last_count());
    return is_in_use(second) && second - second_ <= 2 * pause_ ? rate_of_last_count() : 0;
  }

  // Whether there was an event in the last minute.
  bool is_in_use(std::int64_t second) const { return count_ > 0 && second - second_ <= 60; }

 private:
  double rate_of_last_count() const {
    return static_cast<double>(count_) / static_cast<double>(pause_);
  }

  std::int64_t second_ = 0;  // The last one that had events.
  std::int64_t count_ = 0;   // Its events.
  std::int64_t pause_ = 1;   // The seconds before it since the one that had events.
  double former_rate_ = 0;
};

}  // namespace leafd
