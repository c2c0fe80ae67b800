#pragma once

#include <bitset>
#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>

namespace leafd::load {

// The IDs seen so far, for finding duplicates. Integer IDs are mostly consecutive, so they are kept
// in bitmaps, at little more than a bit each. Not thread-safe.
class IdSet {
 public:
  // Both return false if the ID was already in the set.
  bool insert(std::uint64_t id) {
    auto seen = blocks_[id / block_size][id % block_size];
    const bool is_new = !seen;
    seen = true;
    return is_new;
  }
  bool insert(std::string_view text) { return texts_.emplace(text).second; }

 private:
  static constexpr std::size_t block_size = 1024;
  std::unordered_map<std::uint64_t, std::bitset<block_size>> blocks_;
  // A hash table would pause to grow, and the pause would count as the server's latency.
  std::set<std::string> texts_;
};

}  // namespace leafd::load
