#pragma once

#include <mutex>

#include "base/clock.h"
#include "schemes/segment/range_source.h"
#include "schemes/segment/segment_options.h"
#include "sources/range_store.h"

// The clock floor. The counter of a tag that has one (a "floored" tag) stands for a time in
// microseconds, and a reservation takes only microseconds that have just passed. Every issued ID is
// therefore below the current time, so later ranges are above it whatever the store has lost.
// docs/after-a-restore.md states the guarantee and its limits.
namespace leafd {

inline constexpr std::int64_t floor_epoch_us = 1'767'225'600'000'000;  // 2026-01-01 UTC.
// A range holds only IDs from the last second. That limits the duplicates if a loss goes unnoticed.
inline constexpr std::int64_t largest_floored_range = 1'000'000;

// Converts a Unix time to the counter value that stands for it.
inline std::int64_t floor_time(std::int64_t unix_us) {
  return unix_us - floor_epoch_us;
}

// Returns a bound above all IDs that can have been issued by the time `unix_us`. It holds because
// nodes refuse a store whose clock is more than the allowed skew ahead of their own.
inline std::int64_t ceiling_at(std::int64_t unix_us, Duration max_skew) {
  return floor_time(unix_us) + max_skew / 1us;
}

// Fails with clock_behind if the store's clock is too far from the node's. `asked_us` and
// `answered_us` are the node's clock before and after the call that brought `view`.
Status check_skew(const StoreView& view, std::int64_t asked_us, std::int64_t answered_us,
                  Duration max_skew);

// Returns whether the tag has a clock floor, or an error if it should have one but cannot.
// `was_floored` comes from this node's mark, and is needed because a restore can erase the option.
Result<bool> has_clock_floor(const TagRow& row, bool was_floored, const SegmentOptions& options,
                             const StoreView& view, std::int64_t unix_us);

// Decides which IDs this node may issue for the floored tags of one store. Whenever the store may
// have lost commits (a new connection, server or table), the earliest of those moves above every ID
// that can have been issued so far. The node then waits until the clock has passed it.
//
// The store's Protection owns it, and every GuardedStore tells it of each answer. It is
// thread-safe.
class ClockFloor {
 public:
  explicit ClockFloor(Duration max_skew) : max_skew_(max_skew) {}

  // Updates the earliest ID after an answer from the store. It fails as check_skew() does.
  Status note(const StoreView& view, bool is_new_connection, std::int64_t asked_us,
              std::int64_t answered_us);
  std::int64_t earliest() const;

  // How long a refill that wants `size` IDs from this row must wait for the clock, if at all.
  Duration pause_before(const Refill& refill, const TagRow& row, std::int64_t size,
                        const StoreView& view) const;
  // Returns the part of a reserved range that may be issued, if any.
  std::optional<Range> usable_part(const Range& range, const Claim& claim,
                                   const StoreView& view) const;

 private:
  const Duration max_skew_;

  mutable std::mutex mutex_;
  std::int64_t earliest_ = 0;
  std::optional<StoreView> last_view_;
  // An upper bound on how far the store's clock was ahead of the node's at the last answer.
  std::int64_t store_lead_us_ = 0;
  // The highest value that the store's clock may have reached, as a counter. It is estimated from
  // the node's clock and that lead.
  std::int64_t latest_ = 0;
};

}  // namespace leafd
