#pragma once

#include <atomic>

#include "segment/marks.h"

namespace leafd {

// How often the guard has acted. Any thread may read them.
struct GuardEvents {
  std::atomic<std::int64_t> rewinds = 0;
  std::atomic<std::int64_t> failovers = 0;
  std::atomic<std::int64_t> refusals = 0;
};

// The high-water guard. It never lets a range through that lies below the tag's mark. If the
// counter has gone back, or a primary that may have missed commits has taken over, it first lifts
// the counter by `safety_gap`, over whatever other nodes may hold. `events` must outlive the
// sources.
RangeSourceFactory with_guard(RangeStoreFactory open_store, std::shared_ptr<Marks> marks,
                              std::int64_t safety_gap, GuardEvents& events);

}  // namespace leafd
