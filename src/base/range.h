#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>

namespace leafd {

inline constexpr std::int64_t int64_max = std::numeric_limits<std::int64_t>::max();

// For `b` of 0 or more.
inline std::int64_t saturating_sum(std::int64_t a, std::int64_t b) {
  return std::min(a, int64_max - b) + b;
}

// The IDs first, first + stride, ...: `count` of them.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t stride = 1;

  std::int64_t last() const { return first + (count - 1) * stride; }
  // The part of it that is at or below `limit`.
  Range up_to(std::int64_t limit) const {
    return {first, limit < first ? 0 : std::min(count - 1, (limit - first) / stride) + 1, stride};
  }
  bool operator==(const Range&) const = default;
};

// What one request draws. It seldom spans more than two ranges, which need no allocation.
using Ids = boost::container::small_vector<Range, 2>;

}  // namespace leafd
