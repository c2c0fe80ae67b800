#pragma once

#include <string>

#include "segment/range_store.h"
#include "segment/segment_options.h"

namespace leafd {

// One trip to the store for one tag: what the cache knew when the trip began.
struct Refill {
  std::string tag;
  std::int64_t demand = 0;  // The IDs that waiting requests want.
  bool may_create = false;
};

// Reads the tag's row, so that the range follows today's `step`, and reserves a range. Blocks.
Result<Range> run_refill(const Refill& refill, RangeStore& store, const SegmentOptions& options);

Error unknown_tag(std::string_view tag);

}  // namespace leafd
