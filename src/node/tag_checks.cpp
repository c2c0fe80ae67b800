// The findings of `leafd doctor` on the tags of a store: their rows, their headroom, the signs of a
// restore, and their protection against one.

#include <fmt/chrono.h>

#include "base/text.h"
#include "node/review.h"

namespace leafd {
namespace {

using Level = Finding::Level;

class TagExaminer {
 public:
  explicit TagExaminer(const Review& review) : review_(review) {}

  std::vector<Finding> run() {
    check_each("rows", &TagExaminer::check_soundness, fmt::format("{}, all sound", rows_.size()));
    check_each("headroom", &TagExaminer::check_headroom,
               "every tag has a tenth of its IDs or more left");
    if (const Remark remark = check_breaks()) {
      findings_.push_back({remark->first, "history", remark->second});
      if (remark->first != Level::failure) check_each("history", &TagExaminer::check_history, "");
    } else {
      check_each("history", &TagExaminer::check_history, "no stamp or mark shows a loss");
    }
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
    if (remarks == 0 && !if_all_is_well.empty())
      findings_.push_back({Level::ok, topic, if_all_is_well});
    if (remarks > most_named)
      findings_.push_back(
          {worst_unnamed, topic, fmt::format("and {} more tags", remarks - most_named)});
  }

  static Remark remark(Level level, const TagRow& row, const std::string& text) {
    return std::pair(level, fmt::format("tag {} {}", in_quotes(row.name), text));
  }

  guard::Mark mark_of(const TagRow& row) const { return review_.mark(guard::Kind::tag, row.name); }

  Result<bool> is_floored(const TagRow& row) const {
    return has_clock_floor(row, mark_of(row).is_floored, options_, view_, unix_us());
  }

  Remark check_soundness(const TagRow& row) const {
    if (const Status sound = check_row(row); !sound)
      return std::pair(Level::failure, sound.error().detail);
    if (const Result<bool> floored = is_floored(row); !floored)
      return std::pair(Level::failure, floored.error().detail);
    return std::nullopt;
  }

  Remark check_headroom(const TagRow& row) const {
    const std::int64_t limit = room_of(row, options_, view_).highest;
    if (row.max_id <= limit - limit / 10) return std::nullopt;
    const std::int64_t left = row.max_id > limit ? 0 : limit - row.max_id + 1;
    return remark(
        left > 0 ? Level::warning : Level::failure, row,
        fmt::format("has {} IDs left up to {}; widen the columns that hold them and raise "
                    "any id_limit, or move to a new tag",
                    left, limit));
  }

  Remark check_breaks() const {
    constexpr std::int64_t day_ms = 86'400'000;
    const guard::Origin origin = review_.origin();
    if (origin.open && !review_.evidence.is_plain_restart) {
      return std::pair(Level::failure,
                       fmt::format("the database may have lost commits, because {}; run `leafd "
                                   "recover`, with --nothing-lost after a planned move or ALTER",
                                   guard::describe(origin.open->cause)));
    }
    if (review_.store.server.now_ms - origin.lost_until_ms > day_ms || origin.lost_until_ms == 0)
      return std::nullopt;
    return std::pair(
        Level::warning,
        fmt::format("the tags were lifted after {:%F %T} UTC, because the database had been "
                    "restored, altered or moved",
                    fmt::gmtime(static_cast<std::time_t>(origin.lost_until_ms / 1000))));
  }

  Remark check_history(const TagRow& row) const {
    const guard::Mark mark = guard::valid_mark(mark_of(row), row.stamp);
    const Status access = review_.check(row, standing_).access;
    if (access.failed_with(ErrorCode::store_behind))
      return std::pair(Level::failure, access.error().detail);
    const std::int64_t known = std::max(mark.highest, row.stamp.highest);
    if (row.max_id < 0 || row.max_id >= known) return std::nullopt;
    return remark(Level::failure, row,
                  fmt::format("stands at {}, and has been at {}, so it was restored or set back; "
                              "run `leafd recover`",
                              row.max_id, known));
  }

  Remark check_protection(const TagRow& row) const {
    const Result<bool> floored = is_floored(row);
    if (!floored || *floored || !check_row(row)) return std::nullopt;
    if (options_.clock_floor && !row.options.clock_floor) {
      return remark(Level::warning, row,
                    "has an id_limit too low for segment.clock_floor, so it has no floor; raise "
                    "the limit, or set its clock_floor to false and size its safety_gap");
    }
    const guard::Room room = room_of(row, options_, view_);
    const std::int64_t gap = room.gap;
    if (gap > 0 && saturating_sum(row.max_id, gap) > room.highest) {
      return remark(Level::warning, row,
                    fmt::format("has no room for its safety gap of {}, so a restore or failover "
                                "can stop it; give it a smaller safety_gap",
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

  const Review& review_;
  const SegmentOptions& options_ = review_.options;
  const std::vector<TagRow>& rows_ = review_.rows;
  const StoreView& view_ = review_.view;
  const guard::Standing standing_ = review_.standing();
  std::vector<Finding> findings_;
};

std::vector<Finding> examine_tags(OpenStore& store) {
  const Result<guard::Knowledge> own = read_own_knowledge(store.settings, store.guarded);
  if (!own) return {{Level::failure, "marks", own.error().detail}};
  std::vector<Finding> findings;
  if (!store.records) {
    findings.push_back({Level::warning, "guard",
                        "only each node's marks guard the tags, so a new node cannot notice a "
                        "restore; turn segment.marks_only off"});
  }
  const std::int64_t asked_us = unix_us();
  Result<Review> review = review_store(store, {*own});
  if (review.failed_with(ErrorCode::bad_schema)) {
    findings.push_back({Level::warning, "guard", review.error().detail});
    store.records.reset();
    review = review_store(store, {*own});
  }
  if (!review) {
    return {{Level::failure, review.failed_with(ErrorCode::clock_behind) ? "clock" : "rows",
             review.error().detail}};
  }
  const Status clocks_agree =
      check_skew(review->view, asked_us, unix_us(), review->options.max_skew);
  if (review->rows.empty() && !review->origin().open) {
    findings.push_back(
        {Level::warning, "rows", "there are no tags; add one with `leafd tag add NAME`"});
    return findings;
  }

  std::ranges::copy(TagExaminer(*review).run(), std::back_inserter(findings));
  const auto wants_floor = [&](const TagRow& row) {
    return row.options.clock_floor.value_or(review->options.clock_floor);
  };
  if (!clocks_agree && std::ranges::any_of(review->rows, wants_floor))
    findings.push_back({Level::failure, "clock", clocks_agree.error().detail});
  return findings;
}

}  // namespace

Checkups examine_segments(Node& node) {
  if (node.counter_backends().empty()) return segments_off();
  std::vector<Checkup> checkups;
  for (const GuardedBackend& guarded : node.guarded()) {
    if (!guarded.backend->keeps_counters()) continue;
    OpenStore store = TRY(open_store(node, guarded, /*may_create=*/false));
    std::vector<Finding> findings = store.tags->examine();
    if (std::ranges::count(findings, Level::failure, &Finding::level) == 0)
      std::ranges::copy(examine_tags(store), std::back_inserter(findings));
    checkups.push_back({guarded.description(), findings});
  }
  return checkups;
}

}  // namespace leafd
