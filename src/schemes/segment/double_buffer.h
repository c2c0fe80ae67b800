#pragma once

#include <vector>

#include "base/range.h"

namespace leafd {

// Holds one tag's reserved IDs: the active range, which is being served, and a standby range that
// follows it. A CachedTag owns it. It is not thread-safe.
class DoubleBuffer {
 public:
  std::int64_t available() const { return available_; }
  // Each is empty if there is no such range.
  Range active() const { return ranges_.empty() ? Range() : ranges_[0]; }
  Range standby() const { return ranges_.size() < 2 ? Range() : ranges_[1]; }
  std::int64_t used() const { return used_; }

  // True when there is no standby, and a tenth or more of the active range is used.
  bool wants_standby() const;

  void add(const Range& range);

  void discard_above(std::int64_t limit);

  // Takes the next `count` IDs, which must be available.
  Ids take(std::int64_t count);

 private:
  // The active range comes first. There are more than two only if a request needed more IDs than
  // two ranges held.
  std::vector<Range> ranges_;
  std::int64_t used_ = 0;  // Of the active range.
  std::int64_t available_ = 0;
};

}  // namespace leafd
