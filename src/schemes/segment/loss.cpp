#include "schemes/segment/loss.h"

#include <fmt/chrono.h>

namespace leafd {
namespace {

// Messages give the counter's age, so that the operator can judge whether the safety gap is large
// enough for a backup that old.
std::string age_of_counter(const TagRow& row, std::int64_t unix_us) {
  if (row.updated <= 0) return "the age of its counter is unknown, for lack of an update_time";
  const std::int64_t seconds = std::max<std::int64_t>(unix_us / 1'000'000 - row.updated, 0);
  return fmt::format("its counter is {} s old (last written {:%F %T} UTC)", seconds,
                     fmt::gmtime(static_cast<std::time_t>(unix_us / 1'000'000 - seconds)));
}

}  // namespace

Loss detect_loss(const TagRow& row, const std::optional<Mark>& mark, const StoreView& view) {
  const Stamp& stamp = row.stamp;
  if (stamp.match == Stamp::Match::other_table) return Loss::other_table;
  if (stamp.match == Stamp::Match::other_server) return Loss::other_server;
  if (!mark) return Loss::none;
  if (row.max_id < mark->max_id) return Loss::went_back;

  const bool has_moved = mark->origin != view.origin &&
                         (mark->origin == no_origin || mark->origin != view.former_origin);
  if (stamp.match != Stamp::Match::not_kept) {
    if (stamp.renewal < mark->renewal) return Loss::stamp_went_back;
    // If the mark has recorded no stamp, the renewal may be an old one from before the mark. It is
    // then treated as new only if the server has changed as well.
    const bool can_compare = mark->renewal != Mark::no_stamp || has_moved;
    if (can_compare && stamp.renewal > std::max<std::int64_t>(mark->renewal, 0)) {
      if (mark->max_id > stamp.covered) return Loss::not_covered;
      return stamp.after_loss ? Loss::covered : Loss::none;
    }
  }
  return has_moved ? Loss::other_origin : Loss::none;
}

Lift plan_lift(const TagRow& row, const Mark& mark, std::int64_t gap, std::int64_t unix_us) {
  const std::int64_t highest = std::max(row.max_id, mark.max_id);
  Lift lift{.tag = row.name, .to = saturating_sum(highest, gap), .gap = gap};
  if (row.stamp.match == Stamp::Match::not_kept) return lift;
  // The new renewal must be later than every known one, even if the clock is behind. Adding just 1
  // could reproduce a renewal that the restore erased, so the increment varies with the clock.
  const std::int64_t renewal = std::max(
      unix_us, saturating_sum(std::max(row.stamp.renewal, mark.renewal), 1 + unix_us % 1000));
  lift.renewal = {row.stamp.renewal, {Stamp::Match::current, true, renewal, highest}};
  return lift;
}

bool fits(const Lift& lift, const TagRow& row, const StoreView& view) {
  return lift.gap == 0 || lift.to <= std::min(highest_id(row.options), view.highest_counter - 1);
}

std::string describe(Loss loss, const TagRow& row, const Mark& mark, std::int64_t unix_us) {
  const std::string went_back =
      row.max_id < mark.max_id
          ? fmt::format("went back from {} to {}, and ", mark.max_id, row.max_id)
          : "";
  switch (loss) {
    case Loss::went_back:
      return went_back + age_of_counter(row, unix_us);
    case Loss::stamp_went_back:
      return "has an older stamp than this node has seen, so it was restored, and " +
             age_of_counter(row, unix_us);
    case Loss::other_table:
      return went_back +
             "has a stamp that does not match: its table was restored or altered, and " +
             age_of_counter(row, unix_us);
    case Loss::other_server:
      return went_back +
             "has a stamp that does not match: its table was restored on another server or is on a "
             "new primary, and " +
             age_of_counter(row, unix_us);
    case Loss::other_origin:
      return "is on a new primary that may have missed commits";
    case Loss::not_covered:
      return fmt::format("went back from {} to {} before another node lifted it", mark.max_id,
                         row.stamp.covered);
    case Loss::covered:
    case Loss::none:
      break;
  }
  return "is in order";
}

}  // namespace leafd
