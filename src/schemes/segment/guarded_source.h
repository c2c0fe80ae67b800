#pragma once

#include "schemes/segment/guard.h"
#include "schemes/segment/range_source.h"

namespace leafd {

// Refills from one store, behind its guard. A refill reads the tag's row, so that the range follows
// today's `step` and options, and then reserves.
RangeSourceFactory with_guard(RangeStoreFactory open_store, std::shared_ptr<Protection> protection);

}  // namespace leafd
