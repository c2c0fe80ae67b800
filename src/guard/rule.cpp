#include "guard/rule.h"

#include <algorithm>

#include "base/range.h"
#include "base/text.h"

namespace leafd::guard {
namespace {

// How long a break waits for the nodes of the roster. Running nodes report within a second. The
// longer wait lets those that went down with the database come back with their marks.
constexpr std::int64_t wait_for_running_nodes_ms = 1500;
constexpr std::int64_t wait_after_restart_ms = 3000;
constexpr std::int64_t wait_after_loss_ms = 30'000;
constexpr std::int64_t roster_age_ms = 60'000;
constexpr std::size_t most_members = 16;

const Presence* find_node(const std::vector<Presence>& nodes, const std::string& node) {
  const auto found = std::ranges::find(nodes, node, &Presence::node);
  return found == nodes.end() ? nullptr : &*found;
}

// A report that was on its way while a dump was loaded answers a break that the store lacks. It
// says nothing of when the store's data ends, so the node's heartbeat from before it counts.
std::vector<Presence> heartbeats_before_break(const Reading& store) {
  std::vector<Presence> nodes;
  for (const Heartbeat& row : store.nodes) {
    if (!row.report || (store.origin && row.report->epoch <= store.origin->epoch)) {
      nodes.push_back(row.presence);
    } else if (row.report->memory.last.sequence > 0) {
      nodes.push_back(row.report->memory.last);
    }
  }
  return nodes;
}

// It passes over the heartbeats from a time when the store's clock was wrongly ahead.
std::int64_t newest_heartbeat(const std::vector<Presence>& nodes, std::int64_t now_ms) {
  std::int64_t newest_ms = 0;
  for (const Presence& node : nodes) {
    if (node.at_ms <= now_ms + roster_age_ms) newest_ms = std::max(newest_ms, node.at_ms);
  }
  return newest_ms;
}

// A node that missed a whole break learns nothing from its heartbeat, which that break may have
// lost. Nor does one whose row may have been pruned.
bool lacks_heartbeat(const std::vector<Presence>& stored, std::int64_t epoch, const Presence& last,
                     std::int64_t now_ms) {
  if (last.sequence == 0 || last.epoch != epoch) return last.epoch > epoch;
  if (const Presence* own = find_node(stored, last.node)) return own->sequence < last.sequence;
  return newest_heartbeat(stored, now_ms) - last.at_ms < pruning_age_ms;
}

// The store may be one heartbeat ahead, if the node did not get the confirmation.
bool finds_own_heartbeat(const Break& open, const Presence& last) {
  const Presence* own = find_node(open.nodes, last.node);
  return own != nullptr && last.sequence > 0 &&
         (own->sequence == last.sequence || own->sequence == last.sequence + 1);
}

// A table that only one of the two names is no change, since nodes differ in what they use.
bool has_other_copy(const Instance& recorded, const Instance& present, bool only_origin = false) {
  return std::ranges::any_of(present.copies, [&](const auto& table) {
    const auto known = recorded.copies.find(table.first);
    return known != recorded.copies.end() && known->second != table.second &&
           (!only_origin || table.first == "leaf_origin");
  });
}

// Compares the server with the one on which the origin was written.
Cause compare_servers(const Reading& store, const Origin& origin, bool is_first_reading) {
  const Server& server = store.server;
  const auto known = origin.members.find(server.member);
  const bool is_known = server.id == origin.server && known != origin.members.end();
  Cause cause{.is_other_server = server.id != origin.server,
              .is_other_member = server.id == origin.server && !is_known,
              .is_restart = is_known && known->second.started_ms != server.instance.started_ms};

  // A replica, and a member that has rejoined its cluster, made their tables at times of their own.
  // But they did so before the newest heartbeat in those tables, whereas a dump is loaded after it.
  if (server.copied_ms != 0 && (!is_known || (cause.is_restart && server.member != 0))) {
    const std::int64_t newest_ms =
        newest_heartbeat(mapped(store.nodes, &Heartbeat::presence), server.now_ms);
    cause.is_reloaded = server.copied_ms + 1000 > newest_ms;
    return cause;
  }
  // Until a node has run, Leaf's table may be loaded or altered freely.
  const Instance& recorded = (is_known ? known : origin.members.begin())->second;
  if (has_other_copy(recorded, server.instance, /*only_origin=*/store.nodes.empty())) {
    cause.is_touched =
        cause.is_restart && server.copied_ms != 0 && server.copied_ms <= server.instance.started_ms;
    cause.is_reloaded = !cause.is_touched;
  }
  // A node that was already running goes by its heartbeat, which gives no false alarm.
  cause.is_reloaded = cause.is_reloaded || (server.is_rewritten && is_first_reading);
  return cause;
}

Cause combined(const Cause& a, const Cause& b) {
  return {a.is_other_server || b.is_other_server, a.is_other_member || b.is_other_member,
          a.is_restart || b.is_restart,           a.is_touched || b.is_touched,
          a.is_reloaded || b.is_reloaded,         a.is_behind || b.is_behind};
}

// The roster is the nodes that may have been running when the store last took a write. It merges
// the store's heartbeats with those that the reporting nodes had seen, which may be much later.
std::vector<Presence> roster_of(const Break& open, const std::vector<Report>& reports) {
  std::map<std::string, Presence> latest;
  // The latest break that is known to have closed has dealt with the nodes that missed it. A row's
  // epoch proves no closure: it may be from a report that was on its way while a dump was loaded.
  std::int64_t epoch = open.previous_epoch;
  const auto note = [&](const Presence& node) {
    Presence& known = latest[node.node];
    if (std::pair(node.epoch, node.sequence) > std::pair(known.epoch, known.sequence)) known = node;
  };
  std::ranges::for_each(open.nodes, note);
  for (const Report& report : reports) {
    epoch = std::max(epoch, report.memory.last.epoch);
    if (report.memory.last.sequence > 0) note(report.memory.last);
    std::ranges::for_each(report.memory.peers, note);
  }
  std::vector<Presence> roster;
  roster.reserve(latest.size());
  for (const auto& [name, node] : latest) roster.push_back(node);
  const std::int64_t newest_ms = newest_heartbeat(roster, open.opened_ms);
  std::erase_if(roster, [&](const Presence& node) {
    const Presence* stored = find_node(open.nodes, node.node);
    const bool has_signed_off = node.is_stopped && stored != nullptr && *stored == node;
    return has_signed_off || node.epoch < epoch || !is_recent(node, newest_ms);
  });
  return roster;
}

// Whether the store still has the node's last heartbeat, and took none much later. If there was a
// loss, it was then a short one, or no node that is left took part in it.
bool saw_store_end(const Break& open, const Report& report) {
  return finds_own_heartbeat(open, report.memory.last) &&
         is_recent(report.memory.last, newest_heartbeat(open.nodes, open.opened_ms));
}

bool is_witness(const Break& open, const Report& report) {
  const Memory& memory = report.memory;
  if (memory.seen_ms == 0) return false;
  if (report.has_run_since || std::abs(open.opened_ms - memory.seen_ms) <= witness_age_ms)
    return true;
  // A dump can be of any age, and a node that was retired with it would find its heartbeat there.
  return !open.cause.is_reloaded && saw_store_end(open, report);
}

// A replica is close behind its primary, so a recent heartbeat in it bounds what it can lack. The
// same server after a restart proves nothing: it may be a snapshot that is put back a second time,
// which would be lifted to where it was lifted before.
bool is_own_witness(const Reading& store, const Break& open, bool is_roster_empty) {
  const Cause& cause = open.cause;
  const bool has_moved = cause.is_other_server || cause.is_other_member;
  if (cause.is_reloaded || cause.is_touched || cause.is_behind) return false;
  if (!has_moved) return is_roster_empty;
  const std::int64_t newest_ms = newest_heartbeat(open.nodes, open.opened_ms);
  const std::int64_t started_ms = store.server.instance.started_ms;
  return (started_ms >= newest_ms ? started_ms : open.opened_ms) - newest_ms <= witness_age_ms;
}

Origin closed_origin(const Reading& store) {
  Origin origin = store.origin.value_or(Origin());
  ++origin.revision;
  origin.open.reset();
  return origin;
}

// A skip that earlier tags still owe is carried over.
Closure close_after_loss(const Reading& store, const Evidence& evidence, Skip skip) {
  Closure closure{closed_origin(store), !evidence.are_serials_known};
  Origin& origin = closure.origin;
  const Break open = store.current_break();
  if (const std::optional<Skip>& owed = origin.skip) {
    skip.adds_gap = skip.adds_gap || owed->adds_gap;
    skip.unseen_ms = std::max(skip.unseen_ms, owed->unseen_ms);
    skip.least = std::max(skip.least, owed->least);
    skip.is_optional = skip.is_optional && owed->is_optional;
  }
  skip.epoch = origin.epoch;
  origin.skip = skip;
  if (closure.stops_serials) origin.serials_lost_ms = open.opened_ms;
  if (closure.stops_serials && evidence.has_every_report)
    origin.serials_reported_for = origin.epoch;
  origin.lost_until_ms = std::max(origin.lost_until_ms, open.opened_ms);
  // The other members' entries date from before the loss.
  std::erase_if(origin.members, [&](const auto& own) { return own.first != store.server.member; });
  return closure;
}

std::int64_t age_of_break(const Reading& store) {
  return std::abs(store.server.now_ms - store.current_break().opened_ms);
}

}  // namespace

bool is_recent(const Presence& node, std::int64_t time_ms) {
  return time_ms - node.at_ms <= roster_age_ms + node.interval_ms;
}

std::optional<Cause> find_break(const Reading& store, const Memory& node, bool is_first_reading) {
  if (!store.origin) {
    const bool was_used = node.store != 0 || !store.nodes.empty();
    if (!was_used && !store.was_restored_before_upgrade) return std::nullopt;
    return Cause{.is_reloaded = true};
  }
  const Origin& origin = *store.origin;
  Cause cause = compare_servers(store, origin, is_first_reading);
  if (origin.open) {
    // The node has seen this very break closed, so the store has gone back into it.
    cause.is_behind = node.last.epoch >= origin.epoch;
  } else {
    // An origin that was lost and made anew has another number. That is news only until the node
    // has reported here, or each closure would be followed by the next break.
    const std::vector<Presence> stored = mapped(store.nodes, &Heartbeat::presence);
    const Presence* own = find_node(stored, node.last.node);
    const bool has_reported = own != nullptr && own->epoch > node.last.epoch;
    cause.is_behind = (node.store != 0 && node.store != origin.store && !has_reported) ||
                      lacks_heartbeat(stored, origin.epoch, node.last, store.server.now_ms);
  }
  return cause == Cause() ? std::nullopt : std::optional(cause);
}

Origin renewed_origin(const Reading& store, std::int64_t random) {
  const Server& server = store.server;
  Origin origin = store.origin.value_or(Origin{.store = random, .epoch = 1});
  ++origin.revision;
  if (std::exchange(origin.server, server.id) != server.id || origin.members.size() > most_members)
    origin.members.clear();
  Instance& instance = origin.members[server.member];
  instance.started_ms = server.instance.started_ms;
  for (const auto& [table, copy] : server.instance.copies) instance.copies[table] = copy;
  return origin;
}

Origin open_break(const Reading& store, const Memory& node, Cause cause, std::int64_t random) {
  Origin origin = renewed_origin(store, random);
  // An origin that `init-db` has just made anew takes back the number that the nodes know.
  if ((!store.origin || store.nodes.empty()) && node.store != 0) origin.store = node.store;
  // Heartbeats that were written during an earlier break that is still open are no evidence.
  Break open = origin.open.value_or(Break{0, origin.epoch, {}, heartbeats_before_break(store)});
  open.opened_ms = store.server.now_ms;
  open.cause = combined(open.cause, cause);
  origin.open = open;
  // The random part keeps a break from getting the number of one that the store has lost.
  origin.epoch =
      std::max({store.server.now_ms * 1000, origin.epoch, node.last.epoch}) + 1000 + random % 1000;
  return origin;
}

std::optional<Origin> with_late_heartbeat(const Reading& store, const Presence& last) {
  Origin origin = store.origin.value_or(Origin());
  if (!origin.open || origin.open->cause != Cause{.is_other_member = true}) return std::nullopt;
  std::vector<Presence>& nodes = origin.open->nodes;
  const bool is_stored = std::ranges::count(store.nodes, last, &Heartbeat::presence) > 0;
  if (!is_stored || std::ranges::count(nodes, last) > 0) return std::nullopt;
  std::erase_if(nodes, [&](const Presence& node) { return node.node == last.node; });
  nodes.push_back(last);
  ++origin.revision;
  return origin;
}

bool shows_loss(const Break& open, const Report& report) {
  return report.knows_more ||
         lacks_heartbeat(open.nodes, open.previous_epoch, report.memory.last, open.opened_ms);
}

Evidence weigh_evidence(const Reading& store, const std::vector<Report>& more) {
  const Origin origin = store.origin.value_or(Origin());
  const Break open = store.current_break();
  const Cause& cause = open.cause;
  std::vector<Report> reports = more;
  for (const Heartbeat& node : store.nodes) {
    if (node.report && node.report->epoch == origin.epoch) reports.push_back(*node.report);
  }

  Evidence evidence{.missing = roster_of(open, reports), .shows_loss = cause.is_behind};
  const bool is_roster_empty = evidence.missing.empty();
  bool has_seen_end = false;
  bool has_serial_witness = false;
  bool were_serials_watched = false;
  for (const Report& report : reports) {
    // A copy of a node's state that is out of date does not speak for that node.
    std::erase_if(evidence.missing, [&](const Presence& node) {
      return node.node == report.memory.last.node &&
             node.sequence <= report.memory.last.sequence + 1;
    });
    const Presence& last = report.memory.last;
    evidence.quiet_from_ms = std::max(evidence.quiet_from_ms, last.at_ms + last.interval_ms);
    evidence.shows_loss = evidence.shows_loss || shows_loss(open, report);
    // A node that had stopped knows nothing of what the roster did afterwards.
    has_seen_end = has_seen_end || (!last.is_stopped && saw_store_end(open, report));
    if (!is_witness(open, report)) continue;
    evidence.has_witness = true;
    evidence.seen_until_ms = std::max(evidence.seen_until_ms, report.memory.seen_ms);
    evidence.was_watched = evidence.was_watched || report.has_run_since;
    has_serial_witness = has_serial_witness || report.knows_serials;
    were_serials_watched = were_serials_watched || (report.knows_serials && report.has_run_since);
  }
  evidence.has_every_report = evidence.has_witness && evidence.missing.empty();

  const bool looks_whole = !evidence.shows_loss && !cause.is_reloaded;
  const bool is_same_copy = looks_whole && !cause.is_other_server && !cause.is_touched;
  evidence.is_plain_restart =
      is_same_copy && store.server.is_durable && (is_roster_empty || has_seen_end);
  // While no node ran, another may have come and gone. So after a restore, or a loss that shows,
  // only a node that has kept running knows that the roster is all of them.
  evidence.has_heard_all = evidence.has_every_report && (evidence.was_watched || looks_whole);
  evidence.are_serials_known = (is_same_copy && is_roster_empty) ||
                               (evidence.has_every_report && !store.shares_serials &&
                                (were_serials_watched || (has_serial_witness && looks_whole)));

  if (!evidence.has_witness && looks_whole && is_own_witness(store, open, is_roster_empty)) {
    evidence.has_witness = true;
    evidence.seen_until_ms = newest_heartbeat(open.nodes, open.opened_ms);
  }
  return evidence;
}

std::optional<Closure> close_break(const Reading& store, const Evidence& evidence, bool has_tags) {
  const std::int64_t wait_ms =
      evidence.is_plain_restart ? wait_after_restart_ms : wait_after_loss_ms;
  if (!evidence.missing.empty() && age_of_break(store) < wait_ms) return std::nullopt;
  if (evidence.is_plain_restart) return close_with_nothing_lost(store);
  if (evidence.has_witness || !has_tags) return close_by_witness(store, evidence);
  return std::nullopt;
}

Closure close_by_witness(const Reading& store, const Evidence& evidence) {
  const Break open = store.current_break();
  const bool saw_all = evidence.has_every_report && evidence.was_watched;
  const std::int64_t unseen_ms = std::max<std::int64_t>(open.opened_ms - evidence.seen_until_ms, 0);
  Closure closure =
      close_after_loss(store, evidence,
                       {.adds_gap = true,
                        .unseen_ms = saw_all ? 0 : unseen_ms,
                        .is_optional = evidence.has_heard_all,
                        .is_failover = !evidence.shows_loss && !open.cause.is_reloaded});
  if (!evidence.has_heard_all) ++closure.origin.new_tag_gaps;
  // However long the outage was, nothing was committed much later than the nodes last looked.
  if (saw_all) {
    closure.origin.lost_until_ms = std::max(store.origin.value_or(Origin()).lost_until_ms,
                                            std::min(open.opened_ms, evidence.quiet_from_ms));
  }
  return closure;
}

Closure close_with_skip(const Reading& store, const Evidence& evidence, std::int64_t skip) {
  Closure closure = close_after_loss(store, evidence, {.least = skip});
  closure.origin.new_tag_skip = saturating_sum(closure.origin.new_tag_skip, skip);
  return closure;
}

Closure close_with_nothing_lost(const Reading& store) {
  return {closed_origin(store)};
}

Error refusal_during_break(const Reading& store, const Evidence& evidence) {
  const std::string cause = describe(store.current_break().cause);
  const bool may_be_witnessed =
      !evidence.missing.empty() && age_of_break(store) < wait_for_running_nodes_ms;
  if (evidence.is_plain_restart || evidence.has_witness || may_be_witnessed) {
    return {ErrorCode::store_unavailable,
            "the database may have lost commits, because {}. Waiting up to {} s for the nodes to "
            "report where its counters stood{}; retry, or run `leafd recover`",
            cause, (evidence.is_plain_restart ? wait_after_restart_ms : wait_after_loss_ms) / 1000,
            evidence.missing.empty() ? "" : " (missing: " + describe(evidence.missing) + ")"};
  }
  return {ErrorCode::store_behind,
          "the database may have lost commits, because {}, and no node knows where its counters "
          "stood. Start a node that has kept its state directory, or run `leafd recover`",
          cause};
}

std::string describe(const Cause& cause) {
  if (cause.is_reloaded) return "its tables were restored or altered";
  if (cause.is_behind) return "it lacks something that a node has seen in it";
  if (cause.is_other_server) return "it is on another server, or on a new primary";
  if (cause.is_touched) return "its files were changed while it was down";
  if (cause.is_other_member) return "another member of its cluster has taken over";
  return "it has restarted, or a snapshot has been put back";
}

std::string describe(const std::vector<Presence>& nodes) {
  constexpr std::size_t most_named = 5;
  std::vector<std::string> names;
  for (const Presence& node : nodes) {
    if (names.size() < most_named) names.push_back(node.address);
  }
  if (nodes.size() > most_named) names.push_back(fmt::format("{} more", nodes.size() - most_named));
  return joined(names);
}

}  // namespace leafd::guard
