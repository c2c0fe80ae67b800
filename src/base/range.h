#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>

namespace leafd {

inline constexpr std::int64_t int64_max = std::numeric_limits<std::int64_t>::max();

// Returns a + b, or int64_max if that would overflow. `b` must not be negative.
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

// The IDs for one request. They seldom span more than two ranges, and two need no allocation.
using Ids = boost::container::small_vector<Range, 2>;

}  // namespace leafd
