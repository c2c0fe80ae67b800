// What a Guard writes to its node's row: a heartbeat, or while a break is open a report.

#include "base/text.h"
#include "guard/guard.h"

namespace leafd::guard {
namespace {

// After this long, every running node has polled, and so has seen a node that has just joined.
constexpr Duration introduction_time = 750ms;

const Heartbeat* own_row(const Reading& store, const Memory& memory) {
  const auto own = std::ranges::find_if(
      store.nodes, [&](const Heartbeat& row) { return row.presence.node == memory.last.node; });
  return own == store.nodes.end() ? nullptr : &*own;
}

std::vector<Presence> peers_in(const Reading& store, const Memory& memory) {
  std::vector<Presence> peers;
  for (const Heartbeat& row : store.nodes) {
    if (row.presence.node != memory.last.node && is_recent(row.presence, store.server.now_ms))
      peers.push_back(row.presence);
  }
  return peers;
}

// A peer that starts again, or returns after a break, joins the roster just as a new one does. A
// mere heartbeat changes nothing there, and is not worth a write to the disk.
bool has_same_part_in_roster(const Presence& now, const Presence& before) {
  return now.node == before.node && now.epoch == before.epoch &&
         now.is_stopped == before.is_stopped;
}

void log_closure(const Reading& store, const Evidence& evidence) {
  const std::string cause = describe(store.current_break().cause);
  if (evidence.is_plain_restart) return logger().info("the database has lost nothing; {}", cause);
  logger().warn(
      "the database may have lost commits, because {}. Tags skip ahead{}{}", cause,
      evidence.are_serials_known ? "" : ", and serials wait for `leafd serial resume`",
      evidence.missing.empty() ? "" : ". No report came from " + describe(evidence.missing));
}

}  // namespace

Result<bool> Guard::answer_break(const Reading& store) {
  const Origin origin = store.origin.value_or(Origin());
  const Evidence evidence = weigh_evidence(store);
  const Error refusal = refusal_during_break(store, evidence);
  // This comes before the report, so that run_unless_break() lets nothing pass that the report
  // lacks.
  publish(std::make_shared<Standing>(
      Standing{.origin = origin, .now_ms = store.server.now_ms, .access = refusal}));

  const Heartbeat* own = own_row(store, marks_->memory());
  if (own == nullptr || !own->report || own->report->epoch != origin.epoch) {
    TRY(report(store));
    return false;
  }
  if (const auto closure = close_break(store, evidence, static_cast<bool>(tags_.read))) {
    TRY(write_closure(*records_, *closure));
    log_closure(store, evidence);
    return false;
  }
  if (!is_outage(refusal)) access_.update(refusal);
  if (options_.clock() < next_heartbeat_) return true;
  Heartbeat heartbeat = next_heartbeat(store);
  heartbeat.report = own->report;
  next_heartbeat_ = options_.clock() + options_.heartbeat_interval;
  TRY(records_->write_heartbeat(heartbeat));
  return true;
}

Status Guard::report(const Reading& store) {
  const Origin origin = store.origin.value_or(Origin());
  const Break open = store.current_break();
  const Knowledge known = marks_->knowledge();
  if (const auto revised = with_late_heartbeat(store, known.memory.last))
    return records_->write_origin(*revised);
  const Survey tags = TRY(survey_tags(*records_, tags_));
  const std::optional<Survey> serials = TRY(survey_own_serials());

  const Report report{.epoch = origin.epoch,
                      .memory = known.memory,
                      .has_run_since = has_seen_counters_,
                      .knows_more = tags.is_behind(known.of(Kind::tag)) ||
                                    (serials && serials->is_behind(known.of(Kind::serial))),
                      .knows_serials = options_.has_serials && serials && !is_new_to_serials_};
  // Raising the stamps destroys the sign of a loss, so the break records that first. Otherwise it
  // could pass for a plain restart if the rest of this report never arrived.
  if (shows_loss(open, report) && !open.cause.is_behind) {
    Origin revised = origin;
    ++revised.revision;
    revised.open.emplace(open).cause.is_behind = true;
    return records_->write_origin(revised);
  }
  TRY(records_->write_stamps(Kind::tag, tags.stamps_for(known.of(Kind::tag))));
  TRY(records_->write_stamps(
      Kind::serial, serials.value_or(Survey()).stamps_for_serials(known.of(Kind::serial))));
  // If nothing else is amiss, a missing tag has been deleted on purpose.
  if (tags_.read && (open.cause.is_reloaded || shows_loss(open, report))) {
    for (const auto& [tag, mark] : tags.lost_tags(known.of(Kind::tag))) {
      Status added = tags_.put_back(tag, mark);
      if (!added && is_outage(added.error()) && !added.needs_operator()) return added;
      logger().warn("the database has lost tag {}. {}", in_quotes(tag),
                    added ? "It was put back; check its options, which no node keeps"
                          : "Add it again with `leafd tag add`: " + added.error().detail);
    }
  }
  Heartbeat heartbeat = next_heartbeat(store);
  heartbeat.report = report;
  return records_->write_heartbeat(heartbeat);
}

// Its sequence number stays as it is, which is right while a break is open.
Heartbeat Guard::next_heartbeat(const Reading& store) const {
  const Memory memory = marks_->memory();
  const Heartbeat* own = own_row(store, memory);
  return {{.node = memory.last.node,
           .sequence = std::max(memory.last.sequence, own == nullptr ? 0 : own->presence.sequence),
           .epoch = store.origin.value_or(Origin()).epoch,
           .at_ms = store.server.now_ms,
           .interval_ms = options_.heartbeat_interval / 1ms,
           .is_stopped = is_stopping_,
           .address = options_.address},
          options_.version,
          options_.has_serials};
}

Status Guard::beat(const Reading& store) {
  const Origin origin = store.origin.value_or(Origin());
  const Memory memory = marks_->memory();
  const std::vector<Presence> peers = peers_in(store, memory);
  const Time now = options_.clock();
  const Heartbeat* own = own_row(store, memory);
  const bool is_known = own != nullptr && own->presence.epoch == origin.epoch &&
                        !own->presence.is_stopped && is_recent(own->presence, store.server.now_ms);

  if (!is_known || memory.last.epoch != origin.epoch || now >= next_heartbeat_) {
    Heartbeat heartbeat = next_heartbeat(store);
    // The store must never be more than one heartbeat ahead of the disk.
    marks_->change_memory([&](Memory& kept) { kept.last.sequence = heartbeat.presence.sequence; });
    marks_->save();
    ++heartbeat.presence.sequence;
    TRY(records_->write_heartbeat(heartbeat));
    next_heartbeat_ = now + options_.heartbeat_interval;
    if (!is_known && !std::ranges::all_of(peers, &Presence::is_stopped))
      serials_from_ = options_.clock() + introduction_time;
    marks_->change_memory([&](Memory& kept) {
      kept.last = heartbeat.presence;
      kept.store = origin.store;
      kept.peers = peers;
      if (!tags_.read) kept.seen_ms = store.server.now_ms;
    });
    if (!tags_.read) has_seen_counters_ = true;
  } else if (!std::ranges::equal(peers, memory.peers, has_same_part_in_roster)) {
    marks_->change_memory([&](Memory& kept) { kept.peers = peers; });
  }
  marks_->save();
  if (is_known) return {};

  // A clock that is wrongly ahead would make the rows of running nodes look old.
  const std::int64_t now_ms = std::min(store.server.now_ms, options_.unix_ms());
  std::vector<std::string> gone;
  for (const Heartbeat& row : store.nodes) {
    if (&row != own && now_ms - row.presence.at_ms > 2 * pruning_age_ms)
      gone.push_back(row.presence.node);
  }
  // Old rows do no harm, so a user who may not delete them is not refused.
  if (!gone.empty()) std::ignore = records_->delete_nodes(gone);
  return {};
}

}  // namespace leafd::guard
