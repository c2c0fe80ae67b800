#include "schemes/segment/guard.h"

#include <numeric>

#include "base/log.h"
#include "base/text.h"

namespace leafd {
namespace {

// The most stamps that one listing writes, so that a very large table does not delay the node's
// start. The other tags get their stamps in later listings, or when they are used.
constexpr std::size_t most_first_stamps = 10'000;

Error settling() {
  return {ErrorCode::store_unavailable,
          "the tables were created a moment ago, and a dump may still be loading; retry"};
}

// A tag whose name is not UTF-8 cannot be requested, and the marks file could not tell it from
// other such tags.
bool has_bad_name(const TagRow& row) {
  return !utf8_length(row.name);
}

// Whether the row may combine a counter from before another node's lift with the stamp from after
// it. That can happen because the store reads counters before stamps. Such a row must be read
// again: treating it as a new loss would skip a second gap.
bool may_predate_lift(const TagRow& row, const std::optional<Mark>& mark,
                      std::int64_t renewal_read) {
  return mark && row.max_id < mark->max_id &&
         row.stamp.renewal > std::max(mark->renewal, renewal_read);
}

}  // namespace

template <typename Call>
std::invoke_result_t<Call> Guard::ask(Call call) {
  const std::int64_t asked_us = shared_->unix_us();
  std::invoke_result_t<Call> answer = call();
  if (!answer) return answer;
  const std::int64_t answered_us = shared_->unix_us();
  view_ = store_->view();
  shared_->earliest.note(view_, previous_view_, asked_us, answered_us);
  clocks_agree_ = shared_->earliest.check_skew(view_, asked_us, answered_us);
  previous_view_ = view_;
  return answer;
}

Result<std::vector<TagRow>> Guard::list() {
  Result<std::vector<TagRow>> rows = ask([&] { return store_->list(); });
  if (!rows) return rows;
  // While a dump is loading, the listing is incomplete, and the cache would take the missing tags
  // to be deleted.
  if (view_.is_settling && listed_view_ && !listed_view_->is_same_table(view_)) return settling();
  listed_view_ = view_;
  std::erase_if(*rows, has_bad_name);

  std::vector<std::string> suspects;
  std::vector<TagRow> unstamped;
  for (TagRow& row : *rows) {
    if (row.max_id < 0 || view_.is_settling) continue;
    // The mark is read after the row, so a refill may have raised it in between. What looks like a
    // loss here is therefore only a suspicion, which find() checks below.
    const std::optional<Mark> mark = marks_.get(row.name);
    if (mark && mark->is_foreign && row.max_id < mark->max_id) continue;
    const Result<bool> floored = is_floored(row, mark);
    row.is_floored = floored && *floored;
    const Loss loss = detect_loss(row, mark, view_);
    if (loss == Loss::other_origin) {
      // Without a stamp, every node skips a gap of its own. To waste fewer IDs, this node only
      // remembers the change of server, and lifts the counter when the tag is next used.
      marks_.doubt_origin(row.name, mark.value_or(Mark()).origin);
      marks_.raise(row.name, row.max_id);
    } else if (loss != Loss::none) {
      suspects.push_back(row.name);
    } else {
      vouch(row);
      if (row.stamp.is_unwritten() && unstamped.size() < most_first_stamps)
        unstamped.push_back(row);
    }
  }
  // Errors are ignored here, because the next listing tries again.
  std::ignore = in_batches(unstamped, [&](auto batch) { return store_->write_stamps(batch); });
  std::ignore = in_batches(suspects, [&](auto batch) {
    const Status found = find(batch).status();
    return found || !is_outage(found.error()) ? Status() : found;
  });
  for (TagRow& row : *rows) row.losses = marks_.losses(row.name);
  marks_.limit_deleted(*rows, Clock::now());
  marks_.save_or_rewrite();
  return rows;
}

PerTag<std::optional<TagRow>> Guard::find(std::span<const std::string> tags) {
  std::vector<Result<std::optional<TagRow>>> outcomes(
      tags.size(), Error{ErrorCode::store_unavailable,
                         "the tag's counter keeps going back; check that no program rewrites it"});
  std::vector<std::size_t> open(tags.size());
  std::iota(open.begin(), open.end(), 0);
  std::vector<std::int64_t> renewals(tags.size());  // Stamp renewals read in earlier rounds.

  // Each round reads the tags that have no outcome yet, and lifts those that show a loss. A lifted
  // row is read again in the next round, because another node may have repaired it first.
  for (int round = 0; round < 4 && !open.empty(); ++round) {
    std::vector<std::string> names;
    std::vector<std::optional<Mark>> marks;
    for (const std::size_t index : open) {
      names.push_back(tags[index]);
      marks.push_back(marks_.get(tags[index]));
    }
    const StoreView last_round = view_;
    auto rows = ask([&] { return store_->find(names); });
    if (!rows) return rows.error();
    if (view_.is_settling) return settling();
    // If the table has changed, the rows that earlier rounds accepted came from the old one.
    if (round > 0 && !last_round.is_same_table(view_))
      return Error{ErrorCode::store_unavailable, "the database has just changed; retry"};

    std::vector<std::size_t> again;
    std::vector<TagRow> unstamped;
    std::vector<Lift> lifts;
    std::vector<std::pair<std::size_t, Repair>> repairs;
    for (std::size_t i = 0; i < names.size(); ++i) {
      std::optional<TagRow>& row = rows->at(i);
      const bool is_sound = row && row->name == names[i] && row->max_id >= 0;
      if (is_sound && may_predate_lift(*row, marks[i], renewals[open[i]])) {
        renewals[open[i]] = row->stamp.renewal;
        again.push_back(open[i]);
        continue;
      }
      const auto repair = is_sound ? examine(*row, marks[i]) : std::optional<Repair>();
      if (repair && is_sound && row->stamp.is_unwritten()) unstamped.push_back(*row);
      if (!repair) {
        outcomes[open[i]] = repair.error();
      } else if (const std::optional<Repair>& needed = *repair) {
        lifts.push_back(repairs.emplace_back(i, *needed).second.lift);
      } else {
        outcomes[open[i]] = row;
      }
    }
    TRY(store_->write_stamps(unstamped));

    const auto lifted = TRY(lifts.empty() ? PerTag<std::monostate>() : store_->lift(lifts));
    for (std::size_t n = 0; n < repairs.size(); ++n) {
      const auto& [i, repair] = repairs[n];
      if (const Status& status = lifted.at(n); !status) {
        outcomes[open[i]] = status.error();
        continue;
      }
      const TagRow row = rows->at(i).value_or(TagRow());
      report(repair, row);
      // If the store keeps stamps, the mark is not raised until the row is read again. Otherwise it
      // would exceed Stamp::covered, and look like a further loss. Without stamps it is raised at
      // once, because only the mark could reveal that the lift has been undone.
      if (row.stamp.match == Stamp::Match::not_kept) marks_.raise(row.name, repair.lift.to);
      vouch(row);
      again.push_back(open[i]);
    }
    open = std::move(again);
  }
  return outcomes;
}

Result<bool> Guard::is_floored(const TagRow& row, const std::optional<Mark>& mark) const {
  return has_clock_floor(row, mark && mark->is_floored, shared_->options, view_,
                         shared_->unix_us());
}

// Checks a row for a loss, and fills in its `is_floored` and `losses`. Returns the repair that the
// row needs, nothing if it is safe as it is, or an error if the tag must be refused.
Result<std::optional<Guard::Repair>> Guard::examine(TagRow& row, const std::optional<Mark>& mark) {
  if (mark && mark->is_foreign && row.max_id < mark->max_id) {
    ++shared_->events.refusals;
    return Error{ErrorCode::store_behind,
                 "tag {} stands at {}, but this node saw it at {} on other hosts. If this is "
                 "the same system, run `leafd recover`, or raise its max_id to {}; if it is "
                 "another, stop this node and run `leafd tag reset` for the tag",
                 in_quotes(row.name),
                 row.max_id,
                 mark->max_id,
                 saturating_sum(mark->max_id,
                                std::max<std::int64_t>(safety_gap_of(row, shared_->options), 0))};
  }
  const Result<bool> floored = is_floored(row, mark);
  row.is_floored = floored && *floored;
  const Loss loss = detect_loss(row, mark, view_);
  // Counting a loss makes the cache discard the tag's buffered IDs. With a clock floor they can
  // stay, because no other node can be given the same range.
  if (loss != Loss::none && !row.is_floored) marks_.count_loss(row.name);
  if (mark && mark->origin != view_.origin && loss != Loss::none && loss != Loss::covered)
    marks_.doubt_origin(row.name, mark->origin);
  row.losses = marks_.losses(row.name);

  if (!clocks_agree_ && (row.is_floored || floored.failed_with(ErrorCode::clock_behind)))
    return clocks_agree_.error();
  if (!floored) return floored.error();
  if (loss != Loss::none && loss != Loss::covered)
    return plan_repair(loss, row, mark.value_or(Mark()));
  vouch(row);
  return std::optional<Repair>();
}

Result<std::optional<Guard::Repair>> Guard::plan_repair(Loss loss, const TagRow& row,
                                                        const Mark& mark) const {
  const std::int64_t now_us = shared_->unix_us();
  const std::int64_t gap = row.is_floored ? 0 : safety_gap_of(row, shared_->options);
  if (gap < 0) return check_row(row).error();
  Lift lift = plan_lift(row, mark, gap, now_us);
  if (loss == Loss::not_covered) {
    // The stamp is not renewed, because other nodes must still compare their own marks with it.
    lift = {.tag = row.name, .to = saturating_sum(mark.max_id, gap), .gap = gap};
  } else if (row.is_floored) {
    // A counter that is ahead of the clock makes every node wait, including those that have not
    // noticed the loss. After a change of table or server, this node is already waiting for
    // EarliestId, so the counter only needs to reach that value.
    const bool is_waiting = loss != Loss::went_back && loss != Loss::stamp_went_back;
    lift.to =
        std::max({lift.to, floor_time(view_.unix_us.value_or(0)),
                  is_waiting ? shared_->earliest.get() : shared_->earliest.ceiling_at(now_us)});
  }
  if (fits(lift, row, view_)) return std::optional(Repair{loss, lift, mark});

  ++shared_->events.refusals;
  return Error{ErrorCode::store_behind,
               "tag {} {}. A safety gap of {} would use up its IDs, so it is refused; "
               "{}give the tag a smaller safety_gap",
               in_quotes(row.name), describe(loss, row, mark, now_us), gap,
               // `leafd recover` would not help: it leaves this kind of loss to the nodes.
               loss == Loss::other_origin ? "" : "run `leafd recover`, or "};
}

void Guard::vouch(const TagRow& row) {
  const bool has_stamps = row.stamp.match != Stamp::Match::not_kept;
  marks_.vouch(row.name, row.max_id, view_.origin, has_stamps ? row.stamp.renewal : Mark::no_stamp);
  // The mark records only an explicit clock_floor option here. A floor that comes from the setting
  // is recorded by the first reservation, so that the setting can be turned off again until then.
  // If the option is true but the floor is refused for now, the mark stays as it is.
  if (row.options.clock_floor == row.is_floored) marks_.set_floored(row.name, row.is_floored);
}

void Guard::report(const Repair& repair, const TagRow& row) {
  const auto& [loss, lift, mark] = repair;
  const bool is_failover =
      row.max_id >= mark.max_id && (loss == Loss::other_server || loss == Loss::other_origin);
  ++(is_failover ? shared_->events.failovers : shared_->events.rewinds);
  logger().log(
      is_failover || row.is_floored ? spdlog::level::warn : spdlog::level::err,
      "tag {} {}. It was lifted to at least {}. {}", in_quotes(row.name),
      describe(loss, row, mark, shared_->unix_us()), lift.to,
      row.is_floored
          ? "Its clock floor keeps its IDs unique"
          : "If it had got further than that, IDs can repeat: run `leafd recover`. To start "
            "a tag over on purpose, use `leafd tag reset`");
}

PerTag<std::optional<Range>> Guard::reserve(std::span<const Order> orders) {
  std::vector<Claim> claims;
  for (const auto& [row, count] : orders) {
    // The claim carries the mark, so that the store does not advance a counter that has gone back
    // since find(). Advancing it could hide the loss from a node whose mark is lower.
    Claim& claim =
        claims.emplace_back(Claim{row->name, count, marks_.get(row->name).value_or(Mark()).max_id});
    if (row->is_floored) claim.clock_limit = shared_->earliest.ceiling_at(shared_->unix_us());
  }
  const StoreView checked = view_;
  PerTag<std::optional<Range>> ranges = ask([&] { return store_->reserve(claims); });
  if (!ranges) return ranges;

  for (std::size_t i = 0; i < claims.size(); ++i) {
    if (!ranges->at(i)) continue;
    std::optional<Range>& range = *ranges->at(i);
    if (!range) continue;
    const Claim& claim = claims[i];
    // Discard the range if it is below the mark, or if the table has been replaced since find()
    // checked its stamps.
    if (!checked.is_same_table(view_) || range->first < claim.lowest) {
      range.reset();
      continue;
    }
    const std::int64_t end = saturating_sum(range->last(), 1);
    marks_.raise(claim.tag, end);
    if (!claim.clock_limit) continue;
    marks_.set_floored(claim.tag, true);
    // Keep only the IDs of the last second. That second is measured back from the store's clock and
    // not from the end of the range, because the range of a delayed claim ends in the past.
    const std::int64_t now = std::max(end, floor_time(view_.unix_us.value_or(0)));
    const std::int64_t first = std::max(
        {range->first, end - claim.count, now - largest_floored_range, shared_->earliest.get()});
    range = first < end && clocks_agree_ ? std::optional(Range{first, end - first}) : std::nullopt;
  }
  marks_.save();
  return ranges;
}

std::int64_t Guard::available_clock_ids(const TagRow& row) const {
  return floor_time(view_.unix_us.value_or(0)) - std::max(row.max_id, shared_->earliest.get());
}

}  // namespace leafd
