#pragma once

#include <cstdint>
#include <vector>

namespace leafd::load {

// Counts latencies in milliseconds, to within 1%. The buckets are logarithmic, so memory does not
// grow with the number of samples. Not thread-safe.
class Histogram {
 public:
  void add(double ms);
  void merge(const Histogram& other);

  std::int64_t count() const { return count_; }
  double max() const { return max_; }
  // Returns the latency that the fraction `share` (0 to 1) of all samples do not exceed, or zero if
  // there are no samples.
  double percentile(double share) const;

 private:
  std::vector<std::int64_t> buckets_;
  std::int64_t count_ = 0;
  double max_ = 0;
};

}  // namespace leafd::load
