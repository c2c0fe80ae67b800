#pragma once

#include <functional>

#include "snowflake/generator.h"
#include "snowflake/worker_registry.h"

namespace leafd::snowflake {

// Takes a worker id from a registry, and keeps its ceiling ahead of the IDs.
//
// A ceiling is committed before it is used, and the next holder starts above it. So uniqueness
// rests on no clock: expiry only decides when a worker id may change hands. One thread uses it.
class LeaseKeeper {
 public:
  // `token` is positive, and unique to this start of this node.
  LeaseKeeper(Options options, WorkerRegistry& registry, std::function<Moment()> clock,
              std::int64_t token);

  // Takes a worker id if need be, and moves its ceiling to `reach_ms` ahead of the clock.
  Status renew(std::int64_t reach_ms);

  // A failed renewal may leave it as it was, or end it.
  std::optional<Lease> lease() const;
  std::int64_t clock_offset_ms() const { return clock_offset_ms_; }

  // Frees the worker id. No ID may bear a time after `latest_ms`, nor be issued from now on.
  Status release(std::int64_t latest_ms);

 private:
  Result<bool> try_to_renew(std::int64_t reach_ms);
  Result<std::int64_t> choose_worker(const Roster& roster, std::int64_t now_ms) const;
  Status check_clock(const Roster& roster) const;
  bool holds_row_in(const Roster& roster) const;

  const Options options_;
  WorkerRegistry& registry_;
  const std::function<Moment()> clock_;
  const std::int64_t token_;
  std::optional<Lease> held_;
  std::int64_t clock_offset_ms_ = 0;
  Time skewed_since_ = never;
};

}  // namespace leafd::snowflake
