#include "schemes/segment/double_buffer.h"

#include <algorithm>

#include "base/check.h"

namespace leafd {

bool DoubleBuffer::wants_standby() const {
  return ranges_.empty() || (ranges_.size() == 1 && used_ * 10 >= ranges_.front().count);
}

void DoubleBuffer::add(const Range& range) {
  check(range.first >= 0 && range.count > 0 && range.stride > 0, "a range holds IDs");
  check(range.count - 1 <= (int64_max - range.first) / range.stride, "a range fits 63 bits");
  ranges_.push_back(range);
  available_ += range.count;
}

void DoubleBuffer::discard_above(std::int64_t limit) {
  const auto fits = [limit](const Range& range) { return range.last() <= limit; };
  if (std::all_of(ranges_.begin(), ranges_.end(), fits)) return;
  for (const Range& rest : take(available_)) {
    if (rest.first <= limit) add(rest.up_to(limit));
  }
}

Ids DoubleBuffer::take(std::int64_t count) {
  check(count > 0 && count <= available_, "only reserved IDs are taken");
  available_ -= count;
  Ids ids;
  while (count > 0) {
    const Range& active = ranges_.front();
    const std::int64_t taken = std::min(count, active.count - used_);
    ids.push_back({active.first + used_ * active.stride, taken, active.stride});
    count -= taken;
    used_ += taken;
    if (used_ == active.count) {
      ranges_.erase(ranges_.begin());
      used_ = 0;
    }
  }
  return ids;
}

}  // namespace leafd
