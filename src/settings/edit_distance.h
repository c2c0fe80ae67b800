#pragma once

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

namespace leafd {

// The fewest bytes that must be inserted, deleted or replaced to turn one text into the other.
inline std::size_t edit_distance(std::string_view from, std::string_view to) {
  // Each entry is the distance from the part of `from` that has been read to a prefix of `to`.
  std::vector<std::size_t> distances(to.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const char byte : from) {
    std::size_t diagonal = distances[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t best =
          std::min({distances[i] + 1, distances[i + 1] + 1, diagonal + (byte == to[i] ? 0 : 1)});
      diagonal = std::exchange(distances[i + 1], best);
    }
  }
  return distances.back();
}

}  // namespace leafd
