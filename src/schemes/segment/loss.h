#pragma once

#include "schemes/segment/mark_file.h"
#include "schemes/segment/segment_options.h"

// The signs that a store has forgotten reservations, and the lift that makes a tag safe again.
// These are pure functions: the guard and `leafd recover` act on them.
namespace leafd {

enum class Loss {
  none,
  went_back,        // The counter is below this node's mark.
  stamp_went_back,  // The stamp is older than one that this node has seen.
  other_table,      // The stamp says that the table was restored or altered.
  other_server,     // The stamp says that the counter was written on another server.
  other_origin,     // Only the mark says so.
  // Another node has renewed the stamp after a loss, and its gap starts at or above our mark.
  covered,
  // The same, but our mark is higher than that node knew.
  not_covered,
};

// `mark` must have been read before `row`. One read afterwards might have been raised by another
// thread meanwhile, and give a false alarm.
Loss detect_loss(const TagRow& row, const std::optional<Mark>& mark, const StoreView& view);

inline std::int64_t safety_gap_of(const TagRow& row, const SegmentOptions& options) {
  return row.options.safety_gap.value_or(options.safety_gap);
}

// Lifts the counter `gap` above both itself and the mark, and renews its stamp if it has one.
Lift plan_lift(const TagRow& row, const Mark& mark, std::int64_t gap, std::int64_t unix_us);

// Whether the tag would still have IDs left after that lift.
bool fits(const Lift& lift, const TagRow& row, const StoreView& view);

// For people: what has happened to the tag, as a clause that follows its name.
std::string describe(Loss loss, const TagRow& row, const Mark& mark, std::int64_t unix_us);

}  // namespace leafd
