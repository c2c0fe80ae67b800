#include "node/recovery.h"

#include <map>
#include "base/text.h"

#include "schemes/segment/clock_floor.h"

namespace leafd {
namespace {

using Action = Recovery::Action;

// The marks of all nodes for one tag, merged into one, and the loss that they or the stamp reveal.
struct MergedMarks {
  std::optional<Mark> highest;
  Loss loss = Loss::none;
};

MergedMarks merge_marks(const Evidence& evidence, const TagRow& row) {
  MergedMarks merged{.highest = {}, .loss = detect_loss(row, std::nullopt, evidence.view)};
  for (const MarkTable& marks : evidence.node_marks) {
    const auto found = marks.find(row.name);
    if (found == marks.end()) continue;
    Mark mark = found->second;
    // Ignore a change of server that only the marks show, because each node repairs that itself.
    mark.origin = evidence.view.origin;
    const Loss loss = detect_loss(row, mark, evidence.view);
    if (merged.loss == Loss::none && loss != Loss::covered) merged.loss = loss;

    const Mark before = merged.highest.value_or(mark);
    merged.highest = Mark{.max_id = std::max(before.max_id, mark.max_id),
                          .renewal = std::max(before.renewal, mark.renewal),
                          .is_floored = before.is_floored || mark.is_floored};
  }
  return merged;
}

void plan_renewal(Recovery& recovery, const Mark& mark, std::int64_t unix_us) {
  if (recovery.row.max_id < mark.max_id) {
    recovery.action = Action::not_possible;
    recovery.reason = "a node has seen a higher max_id, so leave out --nothing-lost";
    return;
  }
  recovery.action = Action::renew;
  recovery.lift = plan_lift(recovery.row, mark, 0, unix_us);
  if (recovery.lift.renewal) recovery.lift.renewal->stamp.after_loss = false;
}

void plan_gap(Recovery& recovery, const Mark& mark, const Evidence& evidence,
              const SegmentOptions& options) {
  const TagRow& row = recovery.row;
  const Result<bool> floored =
      has_clock_floor(row, mark.is_floored, options, evidence.view, evidence.unix_us);
  if (floored && *floored) {
    recovery.lift = plan_lift(row, mark, 0, evidence.unix_us);
    recovery.lift.to =
        std::max(recovery.lift.to, EarliestId(options.max_skew).ceiling_at(evidence.unix_us));
    return;
  }
  recovery.lift = plan_lift(row, mark, safety_gap_of(row, options), evidence.unix_us);
  if (fits(recovery.lift, row, evidence.view)) return;
  if (recovery.highest_seen && evidence.has_named_nodes) {
    recovery.lift = plan_lift(row, mark, 0, evidence.unix_us);
    recovery.reason = "its gap does not fit, so this is safe only if every node was named";
    return;
  }
  recovery.action = Action::not_possible;
  recovery.reason =
      "its gap does not fit; name the nodes that served it, or raise its max_id and lower its "
      "safety_gap with `leafd tag set`";
}

Recovery plan_tag(const TagRow& row, bool exists, const Evidence& evidence,
                  const SegmentOptions& options, bool is_nothing_lost) {
  const auto [highest, loss] = merge_marks(evidence, row);
  const Mark mark = highest.value_or(Mark());
  Recovery recovery{row};
  if (highest) recovery.highest_seen = highest->max_id;
  if (!exists && is_nothing_lost) return recovery;  // So it was deleted on purpose.
  if (exists && (row.max_id < 0 || safety_gap_of(row, options) < 0)) {
    recovery.action = Action::not_possible;
    recovery.reason = check_row(row).error().detail;
    return recovery;
  }
  recovery.restores_floor = mark.is_floored && !row.options.clock_floor && !options.clock_floor;
  if (exists && loss == Loss::none) return recovery;

  if (is_nothing_lost) {
    plan_renewal(recovery, mark, evidence.unix_us);
  } else {
    recovery.action = exists ? Action::lift : Action::add_back;
    recovery.reason = exists ? "it " + describe(loss, row, mark, evidence.unix_us)
                             : "check its step and options, which no node keeps";
    plan_gap(recovery, mark, evidence, options);
  }
  return recovery;
}

bool changes_counter(const Recovery& tag) {
  return tag.action != Recovery::Action::none && tag.action != Recovery::Action::not_possible;
}

Status restore_floor(TagStore& store, const Recovery& tag) {
  if (!tag.restores_floor) return {};
  TagOptions options = tag.row.options;
  options.clock_floor = true;
  return store.set_options(tag.row.name, options);
}

// Adds back a tag that the restore removed. Its step is 0 until its counter has been lifted, so
// that no node serves it too early.
Status add_back(const Recovery& lost, const Evidence& evidence, const Settings& settings,
                TagStore& store) {
  const std::string& name = lost.row.name;
  TRY(store.add({name, lost.highest_seen.value_or(1), 0}));
  const std::optional<TagRow> found = TRY(store.find_one(name));
  // Plan again: the tag's options and stamp may have survived, and can be read now that it has a
  // row.
  const Recovery tag = plan_tag(found.value_or(lost.row), /*exists=*/false, evidence,
                                settings.segment, /*is_nothing_lost=*/false);
  if (tag.action == Recovery::Action::not_possible) {
    return Error{ErrorCode::store_behind, "tag {} was added back with step 0, because {}",
                 in_quotes(name), tag.reason};
  }
  TRY(restore_floor(store, tag));
  TRY(store.lift_one(tag.lift));
  return settings.source == SegmentSource::stub ? Status() : store.set_step(name, lost.row.step);
}

}  // namespace

std::vector<Recovery> plan_recovery(const Evidence& evidence, const SegmentOptions& options,
                                    bool is_nothing_lost) {
  std::map<std::string, const TagRow*> rows;
  for (const MarkTable& marks : evidence.node_marks) {
    for (const auto& [tag, mark] : marks) rows[tag] = nullptr;
  }
  for (const TagRow& row : evidence.rows) rows[row.name] = &row;

  std::vector<Recovery> plan;
  plan.reserve(rows.size());
  for (const auto& [tag, row] : rows) {
    plan.push_back(plan_tag(row != nullptr ? *row : TagRow{tag, -1, options.default_step},
                            row != nullptr, evidence, options, is_nothing_lost));
  }
  return plan;
}

bool changes_store(const Recovery& tag) {
  return changes_counter(tag) || tag.restores_floor;
}

Status apply_recovery(const std::vector<Recovery>& plan, const Evidence& evidence,
                      const Settings& settings, TagStore& store) {
  std::vector<Lift> lifts;
  for (const Recovery& tag : plan) {
    const bool is_lost = tag.action == Recovery::Action::add_back;
    TRY(is_lost ? add_back(tag, evidence, settings, store) : restore_floor(store, tag));
    if (changes_counter(tag) && !is_lost) lifts.push_back(tag.lift);
  }
  return in_batches(lifts, [&](std::span<const Lift> batch) -> Status {
    const auto lifted = TRY(store.lift(batch));
    const auto failed = std::ranges::find_if(lifted, [](const Status& status) { return !status; });
    return failed == lifted.end() ? Status() : *failed;
  });
}

}  // namespace leafd
