#pragma once

#include <functional>

#include "guard/guard.h"
#include "schemes/snowflake/generator.h"
#include "schemes/snowflake/worker_registry.h"

namespace leafd::snowflake {

// The copy of the ceiling in the node's state directory: its value at start-up, and a function that
// replaces it durably.
struct SavedCeiling {
  std::int64_t ms = 0;
  std::function<Status(std::int64_t)> write = [](std::int64_t /*ms*/) { return Status(); };
};

// Leases a worker id from a registry, and renews that lease.
//
// Each renewal commits a ceiling, which is the latest time that this node may put in an ID. The
// node uses a ceiling only after it is committed, and the next holder of the worker id starts above
// it. So uniqueness does not depend on any clock. A lease's expiry only decides when another node
// may take the worker id.
//
// The scheme's Service owns it. Calls block on the registry and the disk, and only one thread at a
// time may use an instance.
class LeaseKeeper {
 public:
  // `token` identifies this process in the registry. It must be positive, and differ for every
  // start of every node. `guard` is that of the registry's store, if it has one. Both must outlive
  // the keeper.
  LeaseKeeper(Options options, WorkerRegistry& registry, std::function<Moment()> clock,
              std::int64_t token, SavedCeiling saved = {}, guard::Guard* guard = nullptr);

  // Takes a worker id if the node has none, and raises its ceiling to `reach_ms` ahead of the
  // clock: first in the registry, and then in the state directory.
  Status renew(std::int64_t reach_ms);

  // Returns the lease that the generator may use. After a failed renewal that is still the old one,
  // unless the node has lost its worker id, or its clock has been wrong for two seconds.
  std::optional<Lease> lease() const;
  std::int64_t clock_offset_ms() const { return clock_offset_ms_; }

  // These two are for a clean stop. The first lowers the ceiling in the state directory to
  // `latest_ms`. The second does so in the registry, and frees the worker id. The caller must have
  // issued no ID with a later time, and must issue no more. If either fails, the higher ceiling
  // remains, as it does after a crash.
  Status lower_saved_ceiling(std::int64_t latest_ms);
  Status release(std::int64_t latest_ms);

 private:
  Status save_ceiling(std::int64_t ceiling_ms);
  Result<bool> try_to_renew(std::int64_t reach_ms);
  Result<Roster> read_roster();
  Result<std::int64_t> choose_worker(const Roster& roster, std::int64_t now_ms) const;
  Status check_clock(const Roster& roster) const;
  bool may_keep_worker(const Roster& roster) const;
  Result<std::int64_t> ceiling_of_lost_leases(const Roster& roster) const;

  const Options options_;
  WorkerRegistry& registry_;
  const std::function<Moment()> clock_;
  const std::int64_t token_;
  SavedCeiling saved_;
  std::optional<guard::Gate> gate_;
  // The registry may have lost leases that were taken until this time, by its clock.
  std::int64_t lost_until_ms_ = 0;
  // The registry has a new break, and the guard does not know yet whether any commit was lost.
  bool is_loss_uncertain_ = false;
  std::optional<Lease> held_;
  std::int64_t expires_ms_ = 0;  // The end of that lease, by the registry's clock.
  bool is_enrolled_ = false;
  std::int64_t clock_offset_ms_ = 0;
  Time skewed_since_ = never;  // Since when check_clock() has been failing.
};

}  // namespace leafd::snowflake
