#include "sources/clock_floor.h"

#include "base/text.h"

namespace leafd {
namespace {

// If a counter is at most this far ahead of the clock, the node waits instead of refusing the tag.
// A node whose setting has no clock floor yet puts the counter there when it skips a safety gap.
constexpr std::int64_t longest_lead_us = 60'000'000;

// A tag that waits for the clock reads its row again after this time, however long the wait is.
constexpr Duration longest_pause = 3s;

Error unfit_for_floor(const TagRow& row, std::string_view cause) {
  return {ErrorCode::bad_tag_row,
          "tag {} cannot have a clock floor: {}; or set its clock_floor to false",
          in_quotes(row.name), cause};
}

std::int64_t store_clock(const StoreView& view) {
  return floor_time(view.unix_us.value_or(0));
}

}  // namespace

Status check_skew(const StoreView& view, std::int64_t asked_us, std::int64_t answered_us,
                  Duration max_skew) {
  const std::int64_t store_us = view.unix_us.value_or(asked_us);
  const std::int64_t skew_us = std::max(store_us - answered_us, asked_us - store_us);
  if (skew_us <= max_skew / 1us) return {};
  return Error{ErrorCode::clock_behind,
               "the database's clock is {} ms {} this node's, which is more than "
               "segment.max_skew_ms allows for a clock floor; set the clocks right",
               skew_us / 1000, store_us < asked_us ? "behind" : "ahead of"};
}

Result<bool> has_clock_floor(const TagRow& row, bool was_floored, const SegmentOptions& options,
                             const StoreView& view, std::int64_t unix_us) {
  if (!row.options.clock_floor.value_or(was_floored || options.clock_floor)) return false;
  const std::int64_t now = floor_time(unix_us);
  if (highest_id(row.options) <= now) {
    // The setting does not apply to a tag whose id_limit is this low.
    if (!row.options.clock_floor && !was_floored) return false;
    return unfit_for_floor(
        row, fmt::format("its IDs would start at {}, above its id_limit. Raise that limit", now));
  }
  if (!view.unix_us) {
    return unfit_for_floor(
        row, "the tags of a stub table share one counter. Move the tag to leaf_alloc");
  }
  if (view.highest_counter <= now)
    return unfit_for_floor(row, "max_id is too narrow for its IDs. Alter that column to BIGINT");
  if (row.max_id <= ceiling_at(unix_us, options.max_skew) + longest_lead_us) return true;
  if (was_floored) {
    return Error{ErrorCode::clock_behind,
                 "tag {} has a clock floor, and its max_id is {} s ahead of this "
                 "node's clock; set the clock right, or wait",
                 in_quotes(row.name), (row.max_id - now) / 1'000'000};
  }
  return unfit_for_floor(
      row,
      fmt::format("its max_id is above {}, the ID for the current time. Move to a new tag", now));
}

Status ClockFloor::note(const StoreView& view, bool is_new_connection, std::int64_t asked_us,
                        std::int64_t answered_us) {
  if (!view.unix_us) return {};
  const std::lock_guard lock(mutex_);
  // No IDs are issued while the clocks disagree, so this reading must not raise the bound.
  // Otherwise the node would have to wait for the wrong time after the clock has been corrected.
  if (Status agreed = check_skew(view, asked_us, answered_us, max_skew_); !agreed) {
    last_view_.reset();
    return agreed;
  }
  latest_ =
      std::max({latest_, floor_time(*view.unix_us), floor_time(answered_us) + store_lead_us_});
  latest_ = std::min(latest_, ceiling_at(answered_us, max_skew_));
  if (!last_view_ || !last_view_->answer.is_same_table(view.answer)) {
    // The table is new to this node, so earlier IDs may have come from any clock within the skew.
    earliest_ = std::max(earliest_, ceiling_at(answered_us, max_skew_));
  } else if (is_new_connection) {
    // The server may have restarted, and its clock may have stepped back as it did, or just before.
    earliest_ = std::max(earliest_, latest_);
  }
  last_view_ = view;
  store_lead_us_ = *view.unix_us - asked_us;
  return {};
}

std::int64_t ClockFloor::earliest() const {
  const std::lock_guard lock(mutex_);
  return earliest_;
}

// If requests are waiting, a refill takes whatever IDs the clock allows. For a standby range it
// first pauses once, so that the clock advances far enough for a whole one.
Duration ClockFloor::pause_before(const Refill& refill, const TagRow& row, std::int64_t size,
                                  const StoreView& view) const {
  const bool takes_any = refill.traffic.waiting > 0 || refill.has_paused;
  const std::int64_t needed = takes_any ? 1 : std::min(size, largest_floored_range);
  const std::int64_t available = store_clock(view) - std::max(row.max_id, earliest());
  return std::clamp<std::int64_t>(needed - available, 0, longest_pause / 1us) * 1us;
}

// Only the IDs of the last second are usable. That second is measured back from the store's clock
// and not from the end of the range, because the range of a delayed claim ends in the past.
std::optional<Range> ClockFloor::usable_part(const Range& range, const Claim& claim,
                                             const StoreView& view) const {
  const std::int64_t end = saturating_sum(range.last(), 1);
  const std::int64_t first =
      std::max({range.first, end - claim.count,
                std::max(end, store_clock(view)) - largest_floored_range, earliest()});
  return first < end ? std::optional(Range{first, end - first}) : std::nullopt;
}

}  // namespace leafd
