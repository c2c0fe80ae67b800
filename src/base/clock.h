#pragma once

#include <chrono>

namespace leafd {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;
using namespace std::chrono_literals;

inline constexpr Time never = Time::max();
inline constexpr Time long_ago = Time::min();

// The wall clock, which may jump either way.
inline std::int64_t unix_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / 1ms;
}

inline std::int64_t unix_us() {
  return std::chrono::system_clock::now().time_since_epoch() / 1us;
}

// One reading of both clocks.
struct Moment {
  Time steady;
  std::int64_t unix_ms = 0;

  static Moment now() { return {Clock::now(), leafd::unix_ms()}; }
};

inline double in_seconds(Duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace leafd
