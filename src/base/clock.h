#pragma once

#include <chrono>

namespace leafd {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;
using namespace std::chrono_literals;

inline constexpr Time never = Time::max();
inline constexpr Time long_ago = Time::min();

inline double in_seconds(Duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace leafd
