// The findings of `leafd doctor` on the tags of a store: their rows, their headroom, the signs of a
// restore, and their protection against one.

#include <fmt/chrono.h>

#include "base/text.h"
#include "node/node.h"
#include "node/node_marks.h"

namespace leafd {
namespace {

using Level = Finding::Level;

class TagExaminer {
 public:
  TagExaminer(const SegmentOptions& options, const std::vector<TagRow>& rows,
              const MarkTable& marks, const StoreView& view)
      : options_(options), rows_(rows), marks_(marks), view_(view) {}

  std::vector<Finding> run() {
    check_each("rows", &TagExaminer::check_soundness, fmt::format("{}, all sound", rows_.size()));
    check_each("headroom", &TagExaminer::check_headroom,
               "every tag has a tenth of its IDs or more left");
    check_each("history", &TagExaminer::check_history, "no stamp or mark shows a loss");
    check_each("protection", &TagExaminer::check_protection,
               "every tag has a clock floor, or a safety gap that fits and covers its ranges");
    return findings_;
  }

 private:
  using Remark = std::optional<std::pair<Level, std::string>>;

  // A restore affects every tag alike, so only the first few of a topic are named.
  void check_each(const char* topic, Remark (TagExaminer::*check)(const TagRow&) const,
                  const std::string& if_all_is_well) {
    constexpr std::int64_t most_named = 50;
    std::int64_t remarks = 0;
    Level worst_unnamed = Level::ok;
    for (const TagRow& row : rows_) {
      const Remark remark = (this->*check)(row);
      if (!remark) continue;
      if (++remarks <= most_named) {
        findings_.push_back({remark->first, topic, remark->second});
      } else {
        worst_unnamed = std::max(worst_unnamed, remark->first);
      }
    }
    if (remarks == 0) findings_.push_back({Level::ok, topic, if_all_is_well});
    if (remarks > most_named)
      findings_.push_back(
          {worst_unnamed, topic, fmt::format("and {} more tags", remarks - most_named)});
  }

  static Remark remark(Level level, const TagRow& row, const std::string& text) {
    return std::pair(level, fmt::format("tag {} {}", in_quotes(row.name), text));
  }

  std::optional<Mark> mark_of(const TagRow& row) const {
    const auto mark = marks_.find(row.name);
    return mark == marks_.end() ? std::nullopt : std::optional(mark->second);
  }

  Result<bool> is_floored(const TagRow& row) const {
    return has_clock_floor(row, mark_of(row).value_or(Mark()).is_floored, options_, view_, now_us_);
  }

  Remark check_soundness(const TagRow& row) const {
    if (const Status sound = check_row(row); !sound)
      return std::pair(Level::failure, sound.error().detail);
    if (const Result<bool> floored = is_floored(row); !floored)
      return std::pair(Level::failure, floored.error().detail);
    return std::nullopt;
  }

  Remark check_headroom(const TagRow& row) const {
    const std::int64_t limit = std::min(highest_id(row.options), view_.highest_counter - 1);
    if (row.max_id <= limit - limit / 10) return std::nullopt;
    const std::int64_t left = row.max_id > limit ? 0 : limit - row.max_id + 1;
    return remark(
        left > 0 ? Level::warning : Level::failure, row,
        fmt::format("has {} IDs left up to {}; widen the columns that hold them and raise "
                    "any id_limit, or move to a new tag",
                    left, limit));
  }

  Remark check_history(const TagRow& row) const {
    constexpr std::int64_t day_us = 86'400'000'000;
    const Mark mark = mark_of(row).value_or(Mark());
    if (row.max_id < 0) return std::nullopt;
    if (row.stamp.is_mismatch()) {
      return remark(Level::failure, row,
                    describe(detect_loss(row, mark, view_), row, mark, now_us_) +
                        "; run `leafd recover`, with --nothing-lost after a planned move or ALTER");
    }
    if (row.max_id < mark.max_id) {
      return remark(Level::failure, row,
                    fmt::format("stands at {}, below this node's mark of {}, so it was restored or "
                                "set back; run `leafd recover`",
                                row.max_id, mark.max_id));
    }
    if (!row.stamp.after_loss || now_us_ - row.stamp.renewal > day_us) return std::nullopt;
    return remark(
        Level::warning, row,
        fmt::format("was lifted at {:%F %T} UTC, because its table had been restored, altered "
                    "or moved; check it with `leafd recover`, if you have not yet",
                    fmt::gmtime(static_cast<std::time_t>(row.stamp.renewal / 1'000'000))));
  }

  Remark check_protection(const TagRow& row) const {
    const Result<bool> floored = is_floored(row);
    if (!floored || *floored || !check_row(row)) return std::nullopt;
    if (options_.clock_floor && !row.options.clock_floor) {
      return remark(Level::warning, row,
                    "has an id_limit too low for segment.clock_floor, so it has no floor; raise "
                    "the limit, or set its clock_floor to false and size its safety_gap");
    }
    const std::int64_t gap = safety_gap_of(row, options_);
    if (!fits(plan_lift(row, {}, gap, now_us_), row, view_)) {
      return remark(Level::warning, row,
                    fmt::format("has no room for its safety gap of {}, so a restore or failover "
                                "would stop it; give it a smaller safety_gap",
                                gap));
    }
    const std::int64_t largest_range = std::max(
        row.step, options_.adaptive ? row.options.max_step.value_or(options_.max_step) : 0);
    if (gap >= largest_range) return std::nullopt;
    return remark(
        Level::warning, row,
        fmt::format("has a safety gap of {}, which is smaller than its ranges of up to {}; "
                    "raise its safety_gap, or lower its step and max_step",
                    gap, largest_range));
  }

  const SegmentOptions& options_;
  const std::vector<TagRow>& rows_;
  const MarkTable& marks_;
  const StoreView view_;
  const std::int64_t now_us_ = unix_us();
  std::vector<Finding> findings_;
};

std::vector<Finding> examine_tags(const Settings& settings, const CounterLocation& location,
                                  TagStore& store) {
  // Read the marks before the rows. A running node keeps raising its marks, so marks that were read
  // later could be above the rows, and look like a loss.
  const Result<MarkTable> marks = read_own_marks(settings.stores.state_dir, location);
  if (!marks) return {{Level::failure, "marks", marks.error().detail}};
  const std::int64_t asked_us = unix_us();
  const Result<std::vector<TagRow>> rows = store.list();
  if (!rows) return {{Level::failure, "rows", rows.error().detail}};
  const Status clocks_agree =
      EarliestId(settings.segment.max_skew).check_skew(store.view(), asked_us, unix_us());
  if (rows->empty())
    return {{Level::warning, "rows", "there are no tags; add one with `leafd tag add NAME`"}};

  std::vector<Finding> findings = TagExaminer(settings.segment, *rows, *marks, store.view()).run();
  const auto wants_floor = [&](const TagRow& row) {
    return row.options.clock_floor.value_or(settings.segment.clock_floor);
  };
  if (!clocks_agree && std::ranges::any_of(*rows, wants_floor))
    findings.push_back({Level::failure, "clock", clocks_agree.error().detail});
  return findings;
}

}  // namespace

Checkups examine_segments(Node& node) {
  const std::vector<CounterStore> stores = TRY(node.open_counter_stores());
  std::vector<Checkup> checkups;
  for (const auto& [location, store] : stores) {
    std::vector<Finding> findings = store->examine();
    if (std::ranges::count(findings, Level::failure, &Finding::level) == 0)
      std::ranges::copy(examine_tags(node.settings(), location, *store),
                        std::back_inserter(findings));
    checkups.push_back({location.description, findings});
  }
  return checkups;
}

}  // namespace leafd
