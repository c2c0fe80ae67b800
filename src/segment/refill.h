#pragma once

#include <string>

#include "segment/range_store.h"
#include "segment/segment_options.h"
#include "segment/step_policy.h"

namespace leafd {

// One trip to the store for one tag: what the cache knew when the trip began.
struct Refill {
  std::string tag;
  Time began;
  Reservation previous;
  Traffic traffic;
  std::int64_t arrivals = 0;  // See WaitQueue::arrivals().
  bool may_create = false;
};

struct Grant {
  Range range;  // Empty for a strict tag that nobody waits for.
  TagRow row;   // As it was read just before.
};

// Reads the tag's row, so that the range follows today's `step`, and reserves a range. Blocks.
Result<Grant> run_refill(const Refill& refill, RangeSource& store, const SegmentOptions& options);

Status check_row(const TagRow& row);
Error unknown_tag(std::string_view tag);

}  // namespace leafd
