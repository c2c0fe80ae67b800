#pragma once

#include "guard/counter_rule.h"
#include "sources/clock_floor.h"

// Puts one tag's row to the guard's rule. It does no I/O. Nodes, `leafd recover`, `leafd status`
// and `leafd doctor` all go by it.
namespace leafd {

struct TagCheck {
  bool is_floored = false;
  bool is_behind = false;  // The mark shows a loss, so a break must be opened.
  guard::Plan plan{};
  Status access{};  // The answer to callers, once the plan has been carried out.
};

// `unix_us` is the node's clock.
TagCheck check_tag(const TagRow& row, const guard::Mark& given, const SegmentOptions& options,
                   const guard::Standing& standing, const StoreView& view, std::int64_t unix_us);

// Lowers the row's id_limit to the one in `options.id_limits`, if the tag has one there.
void apply_id_limit(TagRow& row, const SegmentOptions& options);

guard::Room room_of(const TagRow& row, const SegmentOptions& options, const StoreView& view);

inline Lift to_lift(const std::string& tag, const guard::Plan& plan) {
  return {tag, plan.to, plan.skip, plan.stamp};
}

}  // namespace leafd
