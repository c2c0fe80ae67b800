#include "sources/tag_check.h"

namespace leafd {
namespace {

using guard::Plan;

Error skip_does_not_fit(const TagRow& row) {
  return {
      ErrorCode::store_behind,
      "tag {} is stopped, because the database may have lost commits and the tag could not skip "
      "ahead, as when the skip would use up its IDs. Run `leafd recover`, or give the tag a "
      "safety_gap of its own that fits",
      in_quotes(row.name)};
}

Error behind_foreign_mark(const TagRow& row, const guard::Mark& mark, const guard::Room& room) {
  return {ErrorCode::store_behind,
          "tag {} stands at {}, but this node saw it at {} on other hosts. If this is the same "
          "system, run `leafd recover`, or raise its max_id to {}; if it is another, run `leafd "
          "tag reset` for the tag",
          in_quotes(row.name),
          row.max_id,
          mark.highest,
          saturating_sum(mark.highest, room.gap)};
}

// A tag that cannot be lifted now must not miss its skip, so it is stopped.
TagCheck unusable(const TagRow& row, const Error& cause, const guard::Standing& standing) {
  const std::int64_t epoch = standing.origin.skip.value_or(guard::Skip()).epoch;
  if (row.stamp.settled_for >= epoch) return {.access = cause};
  return {.plan = {.action = Plan::Action::stop,
                   .stamp = {.generation = row.stamp.generation, .stopped_for = epoch}},
          .access = cause};
}

}  // namespace

void apply_id_limit(TagRow& row, const SegmentOptions& options) {
  if (const std::optional<std::int64_t> limit = options.id_limit_of(row.name))
    row.options.id_limit = std::min(row.options.id_limit.value_or(int64_max), *limit);
}

guard::Room room_of(const TagRow& row, const SegmentOptions& options, const StoreView& view) {
  return {row.options.safety_gap.value_or(options.safety_gap), row.options.safety_gap.has_value(),
          std::min(highest_id(row.options), view.highest_counter - 1)};
}

TagCheck check_tag(const TagRow& row, const guard::Mark& given, const SegmentOptions& options,
                   const guard::Standing& standing, const StoreView& view, std::int64_t unix_us) {
  const guard::Mark mark = guard::valid_mark(given, row.stamp);
  const guard::Room room = room_of(row, options, view);
  if (row.max_id < 0 || room.gap < 0) return unusable(row, check_row(row).error(), standing);
  const Result<bool> floored = has_clock_floor(row, mark.is_floored, options, view, unix_us);
  if (!floored) return unusable(row, floored.error(), standing);

  TagCheck check{.is_floored = *floored};
  const guard::Mark own = mark.is_foreign ? guard::Mark() : mark;
  if (check.is_floored) {
    const std::int64_t clock = ceiling_at(unix_us, options.max_skew);
    check.plan = guard::plan_floored_tag(row.max_id, row.stamp, own, clock, standing);
  } else if (check.access = guard::check_access(row.stamp, standing); !check.access) {
    return check;
  } else if (guard::is_behind(row.max_id, row.stamp, own)) {
    return {.is_behind = true, .access = standing.access};
  } else {
    check.plan = guard::plan_tag(row.max_id, row.stamp, room, standing);
  }
  if (check.plan.action == Plan::Action::stop) {
    check.access = skip_does_not_fit(row);
  } else if (mark.is_foreign && row.max_id < mark.highest) {
    check.access = behind_foreign_mark(row, mark, room);
  }
  return check;
}

}  // namespace leafd
