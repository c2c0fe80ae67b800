#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "schemes/segment/step_policy.h"
#include "schemes/segment/tag_row.h"

namespace leafd {

// One trip to the store for one tag: what the cache knew when the trip began.
struct Refill {
  std::string tag;
  Time began;
  Reservation previous;
  Traffic traffic;
  std::int64_t arrivals = 0;  // How many requests had ever joined the queue of this tag.
  bool may_create = false;
  bool has_paused = false;  // The last refill asked for a pause, and this one follows it.
};

struct Grant {
  Range range;  // Empty for a strict tag that nobody waits for, and before a pause.
  TagRow row;   // As it was read just before.
  // For a tag with a clock floor: how long the clock needs to come up with the IDs.
  Duration pause{};
};

// Where the cache gets its tags and ranges. Calls block, for a bounded time. One thread at a time
// uses an instance.
class RangeSource {
 public:
  virtual ~RangeSource() = default;

  // See RangeStore.
  virtual Status ping() = 0;
  virtual Result<std::vector<TagRow>> list() = 0;

  // An outcome for each refill, in the same order. The refills share their round trips and commit.
  virtual std::vector<Result<Grant>> refill(std::span<const Refill> refills) = 0;
};

// Gives each thread an instance that it may use. It does no I/O.
using RangeSourceFactory = std::function<std::shared_ptr<RangeSource>()>;

}  // namespace leafd
