#pragma once

#include "schemes/segment/mark_file.h"
#include "schemes/segment/segment_options.h"

// Detects that a store has lost reservations, and plans the lift that makes a tag safe again. These
// functions do no I/O and keep no state. The guard and `leafd recover` act on their results.
namespace leafd {

// How a loss shows itself in a tag's row.
enum class Loss {
  none,
  went_back,        // The counter is below this node's mark.
  stamp_went_back,  // The stamp is older than one that this node has seen.
  other_table,      // The stamp says that the table was restored or altered.
  other_server,     // The stamp says that the counter was written on another server.
  other_origin,     // The server has changed since the mark was taken, and no stamp shows it.
  // Another node has repaired a loss, and its gap starts at or above this node's mark. No further
  // lift is needed, but the IDs that this node has buffered are suspect.
  covered,
  // Another node has renewed the stamp, but this node's mark is above the highest counter that the
  // other node knew of. The counter must be lifted again, from this mark.
  not_covered,
};

// Compares a tag's row with its stamp and with this node's mark. `mark` must have been read before
// `row`. Otherwise another thread could raise the mark in between, which would look like a loss.
Loss detect_loss(const TagRow& row, const std::optional<Mark>& mark, const StoreView& view);

inline std::int64_t safety_gap_of(const TagRow& row, const SegmentOptions& options) {
  return row.options.safety_gap.value_or(options.safety_gap);
}

// Plans a lift to `gap` above the counter or the mark, whichever is higher. If the store keeps
// stamps, the lift also renews the tag's stamp.
Lift plan_lift(const TagRow& row, const Mark& mark, std::int64_t gap, std::int64_t unix_us);

// Whether the tag would still have IDs left after the lift. A lift without a gap always fits.
bool fits(const Lift& lift, const TagRow& row, const StoreView& view);

// Describes the loss for a message, as a clause that follows the tag's name.
std::string describe(Loss loss, const TagRow& row, const Mark& mark, std::int64_t unix_us);

}  // namespace leafd
