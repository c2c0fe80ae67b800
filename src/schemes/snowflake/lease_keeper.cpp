#include "schemes/snowflake/lease_keeper.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leafd::snowflake {
namespace {

// How long a node keeps issuing IDs after its clock check fails. If it was the registry's clock
// that jumped, the other nodes need this time to publish their new offsets and outvote it.
constexpr Duration skew_grace = 2s;

std::optional<WorkerRow> row_of(const Roster& roster, std::int64_t worker) {
  const auto found = roster.rows.find(worker);
  return found == roster.rows.end() ? std::nullopt : std::optional(found->second);
}

bool is_live(const WorkerRow& row, const Roster& roster) {
  return row.token != 0 && row.expires_ms >= roster.clock_ms;
}

}  // namespace

LeaseKeeper::LeaseKeeper(Options options, WorkerRegistry& registry, std::function<Moment()> clock,
                         std::int64_t token, SavedCeiling saved, guard::Guard* guard)
    : options_(std::move(options)),
      registry_(registry),
      clock_(std::move(clock)),
      token_(token),
      saved_(std::move(saved)) {
  if (guard != nullptr) gate_.emplace(*guard);
}

Status LeaseKeeper::renew(std::int64_t reach_ms) {
  constexpr int most_attempts = 5;
  for (int attempts = 0; attempts < most_attempts; ++attempts) {
    const bool renewed = TRY(try_to_renew(reach_ms));
    if (!renewed) continue;
    const std::int64_t ceiling_ms = held_.value_or(Lease()).ceiling_ms;
    return ceiling_ms > saved_.ms ? save_ceiling(ceiling_ms) : Status();
  }
  return Error{ErrorCode::store_unavailable, "other nodes took each free worker id first; retry"};
}

std::optional<Lease> LeaseKeeper::lease() const {
  if (!held_ || clock_().steady - skew_grace >= skewed_since_) return std::nullopt;
  Lease usable = *held_;
  usable.ceiling_ms = std::min(usable.ceiling_ms, saved_.ms);
  return usable;
}

Status LeaseKeeper::save_ceiling(std::int64_t ceiling_ms) {
  Status written = saved_.write(ceiling_ms);
  if (written) saved_.ms = ceiling_ms;
  return written;
}

Status LeaseKeeper::lower_saved_ceiling(std::int64_t latest_ms) {
  return latest_ms + options_.layout.tick_ms <= saved_.ms ? save_ceiling(latest_ms) : Status();
}

// Returns false if the attempt should be repeated: another node changed the row first, or the
// registry does not show this node's enrolment yet.
Result<bool> LeaseKeeper::try_to_renew(std::int64_t reach_ms) {
  const std::string layout = to_string(options_.layout);
  TRY(held_ && is_enrolled_ ? Status() : registry_.enrol(layout));
  const Moment asked = clock_();
  const Roster roster = TRY(read_roster());
  // The ceiling is based on the lower of two readings, so that a jump of the clock during the call
  // cannot raise it.
  const auto [now_ms, later_ms] = std::minmax({asked.unix_ms, clock_().unix_ms});
  // The registry read its clock between these two readings. Only a time outside them counts as an
  // offset, so that a slow answer is not mistaken for skew.
  clock_offset_ms_ = std::clamp(roster.clock_ms, now_ms, later_ms) - roster.clock_ms;

  // The node keeps its lease while it waits, but renews only one that any outcome would leave it.
  if (is_loss_uncertain_ && !may_keep_worker(roster))
    return Error{ErrorCode::store_unavailable, "the database may have lost commits; retry"};
  is_enrolled_ = !roster.layout.empty();
  if (!may_keep_worker(roster) || (is_enrolled_ && roster.layout != layout)) held_.reset();
  if (!is_enrolled_) return false;
  if (roster.layout != layout) {
    return Error{ErrorCode::layout_mismatch,
                 "the registry has the layout {1} and this node {2}, whose IDs could "
                 "clash; set {0}.layout to {1}",
                 options_.scheme, in_quotes(roster.layout), layout};
  }
  if (!roster.is_enrolled) return false;
  const std::int64_t lost_ceiling_ms = TRY(held_ ? 0 : ceiling_of_lost_leases(roster));
  const std::int64_t worker = TRY(held_ ? held_->worker : choose_worker(roster, now_ms));

  // A node whose clock check fails still writes its row, to publish its offset. The wrong clock may
  // be the registry's, and the other nodes need this vote to find that out.
  const Status in_time = check_clock(roster);
  skewed_since_ = in_time ? never : std::min(skewed_since_, asked.steady);
  const std::optional<WorkerRow> old = row_of(roster, worker);
  const std::int64_t old_ceiling_ms = std::max(old ? old->ceiling_ms : 0, lost_ceiling_ms);
  const WorkerRow row{.token = token_,
                      .ceiling_ms = std::max({old_ceiling_ms, held_ ? held_->ceiling_ms : 0,
                                              in_time ? now_ms + reach_ms : 0}),
                      .expires_ms = roster.clock_ms + options_.lease_ms,
                      .clock_offset_ms = clock_offset_ms_};
  if (!TRY(registry_.replace(worker, old, row))) return false;
  // Another node may have taken the id after the reading, in a commit that has been lost since.
  // That goes for a renewal too, because the lease may have run out meanwhile.
  if (gate_ && TRY(registry_.read()).answer != roster.answer) return false;

  expires_ms_ = row.expires_ms;
  held_ = Lease{.worker = worker,
                .floor_ms = held_ ? held_->floor_ms : old_ceiling_ms,
                .ceiling_ms = row.ceiling_ms,
                .ends = asked.steady + options_.lease_ms * 1ms};
  return in_time ? Result<bool>(true) : in_time.error();
}

// Also asks the guard which leases the registry may have lost. Worker ids need no witness and no
// operator, because time alone ends a lost lease.
Result<Roster> LeaseKeeper::read_roster() {
  Roster roster = TRY(registry_.read());
  if (!gate_) return roster;
  const guard::StandingPointer standing = TRY(gate_->pass(roster.answer));
  const guard::Origin& origin = standing->origin;
  lost_until_ms_ = std::max(origin.lost_until_ms, origin.open.value_or(guard::Break()).opened_ms);
  is_loss_uncertain_ = standing->access.failed_with(ErrorCode::store_unavailable);
  return roster;
}

Result<std::int64_t> LeaseKeeper::choose_worker(const Roster& roster, std::int64_t now_ms) const {
  if (roster.assigned >= options_.layout.workers()) {
    return Error{ErrorCode::exhausted,
                 "this node has the number {}, and the layout only {} worker ids; "
                 "give it the snowflake.ip and snowflake.port of a retired leafd node",
                 *roster.assigned, options_.layout.workers()};
  }
  const std::int64_t per_datacenter = options_.layout.workers_per_datacenter();
  const std::int64_t first = roster.assigned.value_or(options_.datacenter * per_datacenter);
  const std::int64_t live = std::ranges::count_if(
      roster.rows, [&](const auto& entry) { return is_live(entry.second, roster); });
  // Use only the first part of a wide worker field. Otherwise nearly every start would pick an
  // unused id, and add a row to the registry.
  const std::int64_t choices = roster.assigned ? 1 : std::min(per_datacenter, 1024 + live);

  // Choose the free id whose ceiling allows the earliest start. The search begins at a random id,
  // so that a registry that has lost a commit is unlikely to give the same id to a second node.
  std::optional<std::int64_t> best;
  std::int64_t best_start_ms = int64_max;
  for (std::int64_t i = 0; i < choices; ++i) {
    const std::int64_t worker = first + (token_ % choices + i) % choices;
    const WorkerRow row = row_of(roster, worker).value_or(WorkerRow());
    const std::int64_t start_ms = std::max(now_ms, row.ceiling_ms);
    // A row with our token is ours to take: we wrote it, but the registry's answer was lost.
    if ((is_live(row, roster) && row.token != token_) || start_ms >= best_start_ms) continue;
    best = worker;
    best_start_ms = start_ms;
  }
  if (best) return *best;
  return Error{ErrorCode::lease_lost,
               roster.assigned
                   ? fmt::format("another process holds worker id {}, which belongs to this "
                                 "address; stop it, or change snowflake.port",
                                 first)
                   : fmt::format("all {} worker ids are leased; stop a node, or wait for the lease "
                                 "of a crashed one to end",
                                 choices)};
}

// The node's clock is accepted if it agrees with the registry's, or with a majority of all clocks.
Status LeaseKeeper::check_clock(const Roster& roster) const {
  const auto agrees_with = [&](std::int64_t offset_ms) {
    return std::abs(clock_offset_ms_ - offset_ms) <= options_.max_skew_ms;
  };
  int lead = 0;  // This node's own vote and the registry's cancel out.
  for (const auto& [worker, row] : roster.rows) {
    if (is_live(row, roster) && row.token != token_)
      lead += agrees_with(row.clock_offset_ms) ? 1 : -1;
  }
  if (agrees_with(0) || lead > 0) return {};
  return Error{ErrorCode::clock_behind,
               "this node's clock is {} ms {} the registry's, and most nodes do not "
               "agree with it; set it right, or raise snowflake.max_skew_ms",
               std::abs(clock_offset_ms_), clock_offset_ms_ < 0 ? "behind" : "ahead of"};
}

// No other node can have taken the worker id while this one's lease ran. So if the registry has
// lost commits only from that time, the node takes its id again, even if its row has gone back.
bool LeaseKeeper::may_keep_worker(const Roster& roster) const {
  if (!held_ || expires_ms_ < lost_until_ms_) return false;
  const WorkerRow row = row_of(roster, held_->worker).value_or(WorkerRow());
  const bool was_lost = lost_until_ms_ > expires_ms_ - options_.lease_ms;
  return row.token == token_ ||
         (was_lost && !is_live(row, roster) && row.ceiling_ms <= held_->floor_ms);
}

// After a loss, any worker id may be held by a node of which the registry knows nothing. Once a
// lease has passed, that node has taken its id again or stopped, and its IDs are below the result.
Result<std::int64_t> LeaseKeeper::ceiling_of_lost_leases(const Roster& roster) const {
  const std::int64_t ended_ms = lost_until_ms_ + options_.lease_ms;
  if (roster.clock_ms >= ended_ms)
    return lost_until_ms_ == 0 ? 0 : ended_ms + options_.max_borrow_ms + options_.max_skew_ms;
  return Error{ErrorCode::lease_lost,
               "the database may have lost leases on worker ids, so a new one is taken only in {} "
               "ms, once those have ended",
               ended_ms - roster.clock_ms};
}

Status LeaseKeeper::release(std::int64_t latest_ms) {
  if (!held_) return {};
  const Roster roster = TRY(read_roster());
  const std::optional<WorkerRow> old = row_of(roster, held_->worker);
  if (!old || old->token != token_) return {};
  const Lease lease = *std::exchange(held_, std::nullopt);
  const WorkerRow freed{.ceiling_ms = std::clamp(latest_ms, lease.floor_ms, lease.ceiling_ms)};
  return registry_.replace(lease.worker, old, freed).status();
}

}  // namespace leafd::snowflake
