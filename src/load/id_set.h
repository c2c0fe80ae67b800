#pragma once

#include <bitset>
#include <cstdint>
#include <unordered_map>

namespace leafd::load {

// The IDs seen so far. IDs come in runs, so this takes little more than a bit for each.
class IdSet {
 public:
  // False if the ID was there already.
  bool insert(std::uint64_t id) {
    auto seen = blocks_[id / block_size][id % block_size];
    const bool is_new = !seen;
    seen = true;
    return is_new;
  }

 private:
  static constexpr std::size_t block_size = 1024;
  std::unordered_map<std::uint64_t, std::bitset<block_size>> blocks_;
};

}  // namespace leafd::load
