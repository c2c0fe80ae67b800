#include "sources/guarded_store.h"

#include "base/log.h"
#include "base/text.h"

namespace leafd {
namespace {

using guard::Kind;
using Action = guard::Plan::Action;

bool needs_new_stamp(const TagRow& row, const TagCheck& check) {
  return check.plan.action == Action::stop && check.plan.stamp.stopped_for > row.stamp.stopped_for;
}

}  // namespace

template <typename Call>
std::invoke_result_t<Call> GuardedStore::ask(Call call) {
  const std::int64_t asked_us = shared_->unix_us();
  std::invoke_result_t<Call> answer = call();
  if (!answer) return answer;
  const bool is_new_connection = view_.answer.connection != answer->view.answer.connection;
  view_ = answer->view;
  clocks_agree_ = shared_->clock_floor.note(view_, is_new_connection, asked_us, shared_->unix_us());
  return answer;
}

Status GuardedStore::ping() {
  const std::string no_tag;
  TRY(ask([&] { return store_->find({&no_tag, 1}); }));
  return gate_.pass(view_.answer).status();
}

Result<ShardReading> GuardedStore::read_shards(const Shards& known) {
  ShardReading reading = TRY(ask([&] { return store_->read_shards(known); }));
  standing_ = TRY(gate_.pass(view_.answer));
  return reading;
}

Result<GuardedStore::Next> GuardedStore::read_and_protect(const TagJobs& jobs) {
  // The marks are read first. Otherwise another thread could raise one past the row that we read.
  const std::vector<std::string> tags = mapped(jobs, &TagJob::tag);
  const auto marks = mapped(tags, [&](const auto& tag) { return marks_.get(Kind::tag, tag); });
  TagReading reading = TRY(ask([&] { return store_->find(tags); }));
  standing_ = TRY(gate_.pass(view_.answer));
  std::ranges::sort(reading.rows, {}, &TagRow::name);

  Next next = Next::reserve;
  bool is_behind = false;
  guard::Stamps stops;
  TagJobs lifts;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    TagJob& job = *jobs[i];
    const std::optional<TagRow> former = std::exchange(job.row, std::nullopt);
    const auto found = std::ranges::lower_bound(reading.rows, job.tag, {}, &TagRow::name);
    bool is_ready = false;
    if (found != reading.rows.end() && found->name == job.tag) {
      TagRow& row = job.row.emplace(*found);
      const TagCheck check = examine(row, marks[i]);
      is_behind = is_behind || check.is_behind;
      if (needs_new_stamp(row, check)) stops[row.name] = check.plan.stamp;

      if (check.plan.action == Action::lift && (!row.is_floored || clocks_agree_)) {
        // The stamp is read before the counter, so another node's lift can fall between the two.
        // The plan is sound only if the stamp is still the same at the next reading.
        if (job.lift && former && former->stamp == row.stamp) {
          lifts.push_back(&job);
        } else {
          job.lift = check.plan;
        }
      } else {  // This is the usual case: the row is sound, and the mark follows it.
        const bool may_update_mark =
            check.plan.action == Action::stop ||
            (check.access && check.plan.action == Action::none && !check.is_behind);
        is_ready = may_update_mark && note_in_marks(row);
        if (!check.access && !check.is_behind) job.outcome = check.access.error();
        if (!clocks_agree_ && (row.is_floored || check.access.failed_with(ErrorCode::clock_behind)))
          job.outcome = clocks_agree_.error();
      }
    } else if (jobs.size() == 1 && !reading.rows.empty()) {
      job.outcome = Error{ErrorCode::unknown_tag,
                          "there is no tag {}; names match byte for byte: did you mean {}?",
                          in_quotes(job.tag), in_quotes(reading.rows.front().name)};
    } else {
      TRY(handle_missing(job));
    }
    if (is_ready || job.outcome) continue;
    ++job.attempts;
    next = Next::read_again;
  }

  for (const auto& [tag, stamp] : stops)
    logger().error("tag {} is stopped after a loss of commits; run `leafd recover`",
                   in_quotes(tag));
  TRY(guard_.write_stamps(Kind::tag, stops, *standing_));
  TRY(is_behind ? guard_.check_marks() : lift(lifts));
  return next;
}

// Fails the job, or creates its tag.
Status GuardedStore::handle_missing(TagJob& job) {
  const SegmentOptions& options = shared_->options;
  if (!standing_->access && !options.clock_floor) {
    // While a break is open, the tag may be one that the store has lost.
    job.outcome = standing_->access.error();
  } else if (!std::exchange(job.may_create, false)) {
    job.outcome = unknown_tag(job.tag);
  } else {
    std::int64_t first = saturating_sum(1, standing_->origin.new_tag_skip);
    for (std::int64_t i = 0; i < standing_->origin.new_tag_gaps; ++i)
      first = saturating_sum(first, options.safety_gap);
    Status added = store_->add({job.tag, options.clock_floor ? 1 : first, options.default_step});
    if (!added && is_outage(added.error())) return added;
    if (!added) job.outcome = added.error();
  }
  return {};
}

// Also fills in the row's `is_floored` and `lifts`.
TagCheck GuardedStore::examine(TagRow& row, guard::Mark mark) {
  apply_id_limit(row, shared_->options);
  if (!standing_->has_stamps && !mark.is_foreign) {
    // The mark stands in for the stamp. Passing the gate may just have shown a failover.
    mark.stopped_for = marks_.get(Kind::tag, row.name).stopped_for;
    row.stamp = guard::stamp_from(mark);
  }
  TagCheck check = check_tag(row, mark, shared_->options, *standing_, view_, shared_->unix_us());
  row.is_floored = check.is_floored;
  // With a clock floor, buffered IDs can stay, because no other node can be given the same range.
  row.lifts = row.stamp.generation + (row.is_floored ? 0 : row.stamp.settled_for);
  if (!standing_->has_stamps && !row.is_floored) {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->own_lifts.contains(row.name)) row.lifts += shared_->own_lifts[row.name].count;
  }
  return check;
}

// Returns false if a break has opened since the row was read.
bool GuardedStore::note_in_marks(const TagRow& row) {
  return guard_.run_unless_break(*standing_, [&] {
    marks_.change(Kind::tag, row.name, [&](guard::Mark& mark) {
      guard::Stamp stamp = row.stamp;
      if (!standing_->has_stamps) stamp.stopped_for = mark.stopped_for;
      guard::note_in_mark(mark, row.max_id, stamp);
      mark.step = static_cast<std::int32_t>(
          row.is_adopted ? 0 : std::clamp<std::int64_t>(row.step, 1, largest_step));
      // The mark records only an explicit clock_floor option here. A floor that comes from the
      // setting is recorded by the first reservation, so that it can be turned off until then.
      if (row.options.clock_floor == row.is_floored) mark.is_floored = row.is_floored;
    });
  });
}

Status GuardedStore::lift(const TagJobs& jobs) {
  if (jobs.empty()) return {};
  const auto lift_for = [](const TagJob* job) {
    return to_lift(job->tag, job->lift.value_or(guard::Plan()));
  };
  Result<std::vector<Status>> answer = store_->lift(mapped(jobs, lift_for));
  // A locked row must not fail the tags that need no lift.
  if (answer.failed_with(ErrorCode::row_locked)) answer = std::vector(jobs.size(), answer.status());
  const std::vector<Status> lifted = TRY(answer);

  for (std::size_t i = 0; i < jobs.size(); ++i) {
    TagJob& job = *jobs[i];
    const guard::Plan plan = std::exchange(job.lift, std::nullopt).value_or(guard::Plan());
    if (!lifted.at(i)) job.outcome = lifted.at(i).error();
    if (lifted.at(i)) note_lift(job.row.value_or(TagRow()), plan);
  }
  return {};
}

void GuardedStore::note_lift(const TagRow& row, const guard::Plan& plan) {
  {
    const std::lock_guard lock(shared_->mutex);
    if (!standing_->has_stamps) {
      marks_.change(Kind::tag, row.name, [&](guard::Mark& mark) {
        mark.highest = std::max(mark.highest, plan.to);
        mark.stopped_for = 0;
      });
    }
    Protection::OwnLifts& own = shared_->own_lifts[row.name];
    const std::int64_t this_lift = plan.to ^ plan.stamp.generation;
    if (std::exchange(own.last, this_lift) == this_lift) return;
    ++own.count;
  }

  const bool went_back = row.max_id < row.stamp.highest;
  const std::optional<guard::Skip>& skip = standing_->origin.skip;
  const bool is_failover = !went_back && (!skip || skip->is_failover);
  ++(is_failover ? shared_->events.failovers : shared_->events.rewinds);
  if (!went_back) {
    return logger().warn("tag {} was lifted from {} to {}, in case the database has lost commits",
                         in_quotes(row.name), row.max_id, plan.to);
  }
  logger().error(
      "tag {} went back from {} to {}, and was lifted to {}. To start a tag over on purpose, use "
      "`leafd tag reset`",
      in_quotes(row.name), row.stamp.highest, row.max_id, plan.to);
}

Result<Reserved> GuardedStore::reserve(const TagJobs& jobs) {
  const std::int64_t now_us = shared_->unix_us();
  std::vector<Claim> claims;
  for (const TagJob* job : jobs) {
    Claim& claim = claims.emplace_back(Claim{job->tag, job->count});
    const TagRow row = job->row.value_or(TagRow());
    // The claim carries the mark, so that the store does not advance a counter that has gone back
    // since it was read. Advancing it could hide the loss from a node whose mark is lower.
    claim.lowest = std::max(row.max_id, marks_.get(Kind::tag, row.name).highest);
    claim.stamp = guard::stamp_for_reservation(row.stamp, claim.count, now_us / 1000);
    if (row.is_floored) claim.clock_limit = ceiling_at(now_us, shared_->options.max_skew);
  }
  const guard::Answer checked = view_.answer;
  Reserved reserved = TRY(ask([&] { return store_->reserve(claims); }));

  for (std::size_t i = 0; i < claims.size(); ++i) {
    if (!reserved.ranges.at(i)) continue;
    std::optional<Range>& range = *reserved.ranges.at(i);
    if (!range) continue;
    const Claim& claim = claims[i];
    const auto raise_mark = [&, end = saturating_sum(range->last(), 1)] {
      marks_.change(Kind::tag, claim.tag, [&](guard::Mark& mark) {
        if (mark.generation == claim.stamp.generation) mark.highest = std::max(mark.highest, end);
        mark.is_floored = mark.is_floored || claim.clock_limit;
      });
    };
    // A store that had to reconnect may have reached a server that the guard has not checked.
    if (view_.answer != checked || range->first < claim.lowest ||
        !guard_.run_unless_break(*standing_, raise_mark)) {
      range.reset();
    } else if (claim.clock_limit) {
      range = clocks_agree_ ? shared_->clock_floor.usable_part(*range, claim, view_) : std::nullopt;
    }
  }
  marks_.save();
  return reserved;
}

}  // namespace leafd
