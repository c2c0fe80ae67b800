#pragma once

#include <mutex>

#include "base/clock.h"
#include "schemes/segment/range_store.h"
#include "schemes/segment/segment_options.h"

// A floored tag's counter is read as a time, and a reservation takes only microseconds that have
// just passed. Every ID is then below the clock, whatever the store forgets. docs/guarantees.md
// gives the promise.
namespace leafd {

inline constexpr std::int64_t floor_epoch_us = 1'767'225'600'000'000;  // 2026-01-01 UTC.
// A range reaches back one second at most, which bounds the harm of a loss that nobody notices.
inline constexpr std::int64_t largest_floored_range = 1'000'000;

// The counter that stands for this time.
inline std::int64_t floor_time(std::int64_t unix_us) {
  return unix_us - floor_epoch_us;
}

// Whether the tag follows the clock, or why it should and cannot. `was_floored` is what this node
// remembers, because a restore can erase the option.
Result<bool> has_clock_floor(const TagRow& row, bool was_floored, const SegmentOptions& options,
                             const StoreView& view, std::int64_t unix_us);

// Knows the earliest microsecond that a node may still take from one store. Whenever the store may
// have forgotten something, that moves above every ID which can have been issued, and the node
// waits for the clock to pass it. Thread-safe.
class EarliestId {
 public:
  explicit EarliestId(std::chrono::milliseconds max_skew) : max_skew_us_(max_skew / 1us) {}

  // Takes in an answer of the store. The times are the node's, from before and after the call.
  // `previous` is the view that the same store instance gave last.
  void note(const StoreView& view, const std::optional<StoreView>& previous, std::int64_t asked_us,
            std::int64_t answered_us);

  std::int64_t get() const;

  // No node issues an ID at or above this, since it refuses a store whose clock is further ahead.
  std::int64_t ceiling_at(std::int64_t unix_us) const { return floor_time(unix_us) + max_skew_us_; }

  // Fails with clock_behind if the store's clock is too far from the node's.
  Status check_skew(const StoreView& view, std::int64_t asked_us, std::int64_t answered_us) const;

 private:
  const std::int64_t max_skew_us_;

  mutable std::mutex mutex_;
  std::int64_t earliest_ = 0;
  std::optional<StoreView> last_view_;
  std::int64_t store_lead_us_ = 0;  // How far the store's clock was last seen ahead, at most.
  std::int64_t latest_ = 0;  // The highest counter that its clock has stood for, by that lead.
};

}  // namespace leafd
