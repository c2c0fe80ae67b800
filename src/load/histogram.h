#pragma once

#include <cstdint>
#include <vector>

namespace leafd::load {

// Latencies in milliseconds, kept to within 1% in a fixed amount of memory.
class Histogram {
 public:
  void add(double ms);

  std::int64_t count() const { return count_; }
  double max() const { return max_; }
  // The latency that `share` of all are at or below. Zero if there are none.
  double percentile(double share) const;

 private:
  std::vector<std::int64_t> buckets_;
  std::int64_t count_ = 0;
  double max_ = 0;
};

}  // namespace leafd::load
