#include "node/recovery.h"

#include "base/text.h"
#include "schemes/serial/serial_check.h"

namespace leafd {
namespace {

using guard::Kind;
using Action = guard::Plan::Action;

Error needs_evidence(std::string_view finding) {
  return {
      ErrorCode::store_behind,
      "{}, and recover does not guess. Give it one of these:\n"
      "  --marks DIR or --node URL   a node that ran within ten minutes of the loss\n"
      "  --above TAG=TABLE.COLUMN    the keys of each tag, while nodes and clients are stopped\n"
      "  --skip N                    more IDs than any tag can have issued since the backup\n"
      "  --nothing-lost              after a planned move or ALTER",
      finding};
}

// Makes the plan for one store from its review.
class Planner {
 public:
  Planner(const Review& review, const RecoveryRequest& request, const Settings& settings)
      : review_(review), request_(request), settings_(settings) {}

  Result<Recovery> run() {
    TRY(check_nothing_lost());
    plan_.tag_stamps = review_.tags.stamps_for(review_.known.of(Kind::tag));
    plan_.serial_stamps = review_.serials.stamps_for(review_.known.of(Kind::serial));
    if (!request_.is_nothing_lost)
      plan_.lost_tags = review_.tags.lost_tags(review_.known.of(Kind::tag));
    review_.origin().open ? end_break() : go_on_without_break();

    for (const TagRow& row : review_.rows) plan_tag(row);
    for (const auto& [tag, mark] : plan_.lost_tags) {
      plan_.tags.push_back(
          {tag, "-", std::to_string(mark.highest),
           "add back above the highest seen; check its options, which no node keeps"});
    }
    std::ranges::sort(plan_.tags, {}, &Recovery::Line::name);
    for (const auto& [name, counter] : review_.serials.counters) plan_serial(name, counter);
    if (plan_.outcome && stopped_tags_ > 0)
      plan_.outcome = needs_evidence(fmt::format("{} of the tags cannot go on", stopped_tags_));
    return plan_;
  }

 private:
  // The stamp as it will be once the marks have been written to it.
  guard::Stamp stamp_of(Kind kind, const std::string& name) const {
    const guard::Stamp stored = review_.survey(kind).stamp_of(name);
    return merge(guard::stamp_from(review_.mark(kind, name)), stored);
  }

  Status check_nothing_lost() const {
    if (!request_.is_nothing_lost) return {};
    for (const Kind kind : {Kind::tag, Kind::serial}) {
      for (const auto& [name, counter] : review_.survey(kind).counters) {
        if (counter >= stamp_of(kind, name).highest) continue;
        return Error{ErrorCode::store_behind,
                     "{} has been seen at a higher value than it has now, so something was lost; "
                     "leave out --nothing-lost",
                     in_quotes(name)};
      }
    }
    return {};
  }

  void end_break() {
    const guard::Reading& store = review_.store;
    const guard::Evidence& evidence = review_.evidence;
    plan_.summary = fmt::format("The database may have lost commits, because {}. ",
                                guard::describe(store.current_break().cause));
    if (!evidence.missing.empty())
      plan_.summary += fmt::format("No marks came from {}. ", guard::describe(evidence.missing));

    if (request_.skip) {
      plan_.summary += fmt::format("Every tag skips {} IDs.", *request_.skip);
      plan_.closure = guard::close_with_skip(store, evidence, *request_.skip);
    } else if (request_.is_nothing_lost ||
               (evidence.is_plain_restart && evidence.missing.empty())) {
      plan_.summary += "Nothing was lost, so nothing is skipped.";
      plan_.closure = guard::close_with_nothing_lost(store);
    } else if (evidence.has_witness) {
      plan_.summary += "It is known where the counters stood.";
      plan_.closure = guard::close_by_witness(store, evidence);
    } else if (is_every_tag_safe()) {
      plan_.summary += "Every tag has a key column or a clock floor.";
      plan_.closure = guard::close_with_skip(store, evidence, 0);
    } else {
      plan_.summary += "Nothing that is recent enough knows where the counters stood.";
      plan_.outcome = needs_evidence("no node knows where the counters stood");
      standing_.access = plan_.outcome;
      if (!review_.is_recorded) plan_.origin = review_.origin();
    }
    if (!plan_.closure) return;
    // A break that nobody has recorded is opened and closed in one write.
    if (!review_.is_recorded) plan_.closure->origin.revision = review_.origin().revision;
    standing_.origin = plan_.closure->origin;
  }

  void go_on_without_break() {
    plan_.summary = "Nothing shows a loss that has not been dealt with.";
    if (!standing_.has_stamps && request_.skip)
      standing_.origin.skip = guard::Skip{.epoch = 1, .least = *request_.skip};
    if (!review_.is_recorded) plan_.origin = review_.origin();
    const auto is_fresh = [&](std::int64_t time_ms) {
      return review_.store.server.now_ms - time_ms <= guard::witness_age_ms;
    };
    const bool has_evidence =
        request_.skip || request_.is_nothing_lost || !request_.first_free.empty() ||
        is_fresh(review_.origin().lost_until_ms) ||
        std::ranges::any_of(request_.nodes, [&](const guard::Knowledge& node) {
          return standing_.has_stamps ? is_fresh(node.memory.seen_ms) : !node.of(Kind::tag).empty();
        });
    // A snapshot of the same server can look like this.
    if (has_evidence) return;
    plan_.outcome = needs_evidence("nothing says whether commits were lost");
    plan_.lost_tags.clear();
  }

  bool is_every_tag_safe() const {
    const SegmentOptions& options = review_.options;
    if ((options.auto_create || !plan_.lost_tags.empty()) && !options.clock_floor) return false;
    return std::ranges::all_of(review_.rows, [&](const TagRow& row) {
      return request_.first_free.contains(row.name) ||
             row.stamp.settled_for >= review_.origin().epoch ||
             review_.check(row, standing_).is_floored;
    });
  }

  void plan_tag(TagRow row) {
    row.stamp = stamp_of(Kind::tag, row.name);
    guard::Standing standing = standing_;
    if (row.stamp.is_stopped() && (request_.skip || request_.is_nothing_lost)) {
      standing.origin.skip = {.epoch = std::max(row.stamp.stopped_for, standing.origin.epoch),
                              .least = request_.skip.value_or(0)};
    }
    TagCheck checked = review_.check(row, standing);
    if (const auto key = request_.first_free.find(row.name); key != request_.first_free.end()) {
      const std::int64_t to = std::max({row.max_id, row.stamp.highest, key->second});
      checked = {
          .plan = {Action::lift, to, 0, guard::stamp_for_resuming(row.stamp, to, standing.origin)}};
    }

    const guard::Plan& plan = checked.plan;
    std::string action = "none";
    if (plan.action == Action::lift) {
      action = fmt::format("lift to {}{}", plan.to, plan.skip == 0 ? ", with no gap" : "");
      plan_.lifts.push_back(to_lift(row.name, plan));
    } else if (!checked.access) {
      ++stopped_tags_;
      action = standing.access ? "CANNOT RECOVER: " + checked.access.error().detail : "STOPPED";
      if (plan.action == Action::stop) plan_.tag_stamps[row.name] = merge(plan.stamp, row.stamp);
    }
    for (const StoppedCounter& use : stopped_under_tag(settings_, row.name)) {
      if (use.scheme == "code") action += fmt::format(" (for the code {})", in_quotes(use.name));
    }
    plan_.tags.push_back({row.name, row.max_id < 0 ? "-" : std::to_string(row.max_id),
                          row.stamp.highest > 0 ? std::to_string(row.stamp.highest) : "-", action});
  }

  void plan_serial(const std::string& name, std::int64_t counter) {
    const guard::Stamp stamp = stamp_of(Kind::serial, name);
    const bool is_stopped_by_break =
        stamp.settled_for < standing_.origin.epoch &&
        (plan_.closure ? plan_.closure->stops_serials : !standing_.access);
    const serial::Format& format = settings_.serial.format_of(name);
    std::string action = "none";
    if (stamp.is_stopped() && request_.is_nothing_lost) {
      action = "go on";
      plan_.serial_stamps[name] = guard::stamp_for_resuming(stamp, counter, standing_.origin);
    } else if (is_stopped_by_break || stamp.is_stopped() || counter < stamp.highest) {
      action = fmt::format("STOPPED: check your own records, and run `{}`",
                           serial::resume_command(name, format));
    }
    const auto to_text = [&](std::int64_t serial) -> std::string {
      if (serial == 0) return "-";
      if (format.is_total(serial))
        return fmt::format("{} in all", serial - serial::WideNumber::base);
      return format.is_in_db ? format.to_text(serial) : std::to_string(serial);
    };
    plan_.serials.push_back({name, to_text(counter), to_text(stamp.highest), action});
  }

  const Review& review_;
  const RecoveryRequest& request_;
  const Settings& settings_;
  guard::Standing standing_{.origin = review_.origin(),
                            .has_stamps = review_.store.origin.has_value()};
  Recovery plan_;
  std::int64_t stopped_tags_ = 0;
};

// Writes all of the plan but its lifts. Returns false if a node has changed the origin first, such
// as by ending the break with another skip.
Result<bool> write_records(guard::RecordStore& records, const Recovery& plan) {
  if (plan.origin) TRY(records.write_origin(*plan.origin));
  TRY(records.write_stamps(Kind::tag, plan.tag_stamps));
  TRY(records.write_stamps(Kind::serial, plan.serial_stamps));
  if (!plan.closure) return true;
  TRY(guard::write_closure(records, *plan.closure, mapped(plan.serials, &Recovery::Line::name)));
  const guard::Origin stored = TRY(records.read()).origin.value_or(guard::Origin());
  return stored.phase() == plan.closure->origin.phase() &&
         stored.new_tag_skip == plan.closure->origin.new_tag_skip;
}

}  // namespace

Result<Recovery> plan_recovery(OpenStore& store, const RecoveryRequest& request) {
  // --skip also serves for a loss that nothing shows.
  const Review review = TRY(review_store(store, request.nodes, request.skip.has_value()));
  return Planner(review, request, store.settings).run();
}

Result<std::int64_t> apply_recovery(OpenStore& store, const RecoveryRequest& request,
                                    Recovery& plan, const Progress& show_progress) {
  const auto added = std::ssize(plan.lost_tags);
  for (const auto& [tag, mark] : plan.lost_tags) {
    if (store.records)
      TRY(store.records->write_stamps(Kind::tag, {{tag, guard::stamp_from(mark)}}));
    TRY(put_back(*store.tags, tag, mark));
  }
  // Their options may have survived, and can be read now that they have rows.
  if (added > 0) plan = TRY(plan_recovery(store, request));

  for (int attempts = 1; store.records && !TRY(write_records(*store.records, plan)); ++attempts) {
    if (attempts == 4) return guard::store_has_changed();
    plan = TRY(plan_recovery(store, request));
  }
  std::int64_t lifted = 0;
  const auto lift = [&](std::span<const Lift> batch) -> Status {
    TRY(store.tags->lift_all(batch));
    show_progress(lifted += std::ssize(batch), std::ssize(plan.lifts));
    return {};
  };
  TRY(in_batches(plan.lifts, lift));
  if (plan.closure && plan.closure->origin.skip) {
    // No tag owes the skip now, so one that is added later starts where it is told to.
    guard::Origin origin = plan.closure->origin;
    ++origin.revision;
    origin.skip.reset();
    TRY(store.records->write_origin(origin));
  }
  return std::max(added, std::ssize(plan.lifts));
}

}  // namespace leafd
