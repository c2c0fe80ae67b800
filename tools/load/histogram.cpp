#include "load/histogram.h"

#include <algorithm>
#include <cmath>

namespace leafd::load {
namespace {

// Bucket i counts latencies up to smallest_ms * growth^i that are too high for bucket i - 1.
constexpr double smallest_ms = 0.001;
constexpr double growth = 1.01;

}  // namespace

void Histogram::add(double ms) {
  const auto bucket = static_cast<std::size_t>(
      std::ceil(std::log(std::max(ms / smallest_ms, 1.0)) / std::log(growth)));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  max_ = std::max(max_, ms);
}

void Histogram::merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (std::size_t i = 0; i < other.buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
  count_ += other.count_;
  max_ = std::max(max_, other.max_);
}

double Histogram::percentile(double share) const {
  double missing = share * static_cast<double>(count_);
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    missing -= static_cast<double>(buckets_[bucket]);
    if (missing <= 0) return std::min(max_, smallest_ms * std::pow(growth, bucket));
  }
  return max_;
}

}  // namespace leafd::load
