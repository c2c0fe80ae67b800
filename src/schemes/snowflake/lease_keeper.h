#pragma once

#include <functional>

#include "schemes/snowflake/generator.h"
#include "schemes/snowflake/worker_registry.h"

namespace leafd::snowflake {

// The ceiling that a node keeps in its own state directory: its value at the start, and the way to
// replace it durably.
struct SavedCeiling {
  std::int64_t ms = 0;
  std::function<Status(std::int64_t)> write = [](std::int64_t /*ms*/) { return Status(); };
};

// Takes a worker id from a registry, and keeps its ceiling ahead of the IDs.
//
// A ceiling is committed before it is used, and the next holder starts above it. So uniqueness
// rests on no clock: expiry only decides when a worker id may change hands. One thread uses it.
class LeaseKeeper {
 public:
  // `token` is positive, and unique to this start of this node.
  LeaseKeeper(Options options, WorkerRegistry& registry, std::function<Moment()> clock,
              std::int64_t token, SavedCeiling saved = {});

  // Takes a worker id if need be, and moves its ceiling to `reach_ms` ahead of the clock: first in
  // the registry, and then in the node's own state.
  Status renew(std::int64_t reach_ms);

  // A failed renewal may leave it as it was, or end it.
  std::optional<Lease> lease() const;
  std::int64_t clock_offset_ms() const { return clock_offset_ms_; }

  // These two are for a clean stop. No ID may bear a time after `latest_ms`, nor be issued from
  // now on. If either fails, the higher ceiling stands, as it does after a crash.
  Status lower_saved_ceiling(std::int64_t latest_ms);
  Status release(std::int64_t latest_ms);

 private:
  Status save_ceiling(std::int64_t ceiling_ms);
  Result<bool> try_to_renew(std::int64_t reach_ms);
  Result<std::int64_t> choose_worker(const Roster& roster, std::int64_t now_ms) const;
  Status check_clock(const Roster& roster) const;
  bool holds_row_in(const Roster& roster) const;

  const Options options_;
  WorkerRegistry& registry_;
  const std::function<Moment()> clock_;
  const std::int64_t token_;
  SavedCeiling saved_;
  std::optional<Lease> held_;
  std::int64_t clock_offset_ms_ = 0;
  Time skewed_since_ = never;
};

}  // namespace leafd::snowflake
