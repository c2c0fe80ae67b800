#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "guard/records.h"

namespace leafd::snowflake {

// What a registry knows of one worker id.
struct WorkerRow {
  std::int64_t token = 0;            // Identifies the holder's process; 0 once released.
  std::int64_t ceiling_ms = 0;       // No ID with this worker id has a later time.
  std::int64_t expires_ms = 0;       // By the registry's clock.
  std::int64_t clock_offset_ms = 0;  // The holder's clock minus the registry's.
};

// The contents of a registry, as one read() found them.
struct Roster {
  std::string layout;         // Empty if no node has enrolled.
  bool is_enrolled = true;    // False if this node has yet to be given its worker id.
  std::int64_t clock_ms = 0;  // The registry's clock, in Unix milliseconds.
  // The rows by worker id. If `assigned` is set and this node's clock agrees with the registry's,
  // the rows of other nodes may be left out.
  std::map<std::int64_t, WorkerRow> rows;
  std::optional<std::int64_t> assigned;  // If set, this node may take no other worker id.
  std::int64_t next_worker = 0;          // Enrolling assigns no lower id than this.
  guard::Answer answer;                  // Where it was read, if that is a store with a guard.
};

// Stores the worker ids of one scheme. The rules for leasing them are in LeaseKeeper, and the
// scheme's Service owns both. Calls block for a bounded time, and after an error a write may or may
// not have been made. Only one thread at a time may use an instance.
class WorkerRegistry {
 public:
  virtual ~WorkerRegistry() = default;

  // Registers this node, and records the layout unless the registry already has one.
  virtual Status enrol(const std::string& layout) = 0;

  virtual Result<Roster> read() = 0;

  // A durable compare-and-swap. `old` is the row that the last read() returned. If its token or
  // ceiling has changed since, this writes nothing and returns false.
  virtual Result<bool> replace(std::int64_t worker, const std::optional<WorkerRow>& old,
                               const WorkerRow& row) = 0;
};

// The registry for a worker id that the operator has given to this node alone. It stores nothing,
// so only the node's state file preserves the ceiling across a restart.
class StaticRegistry final : public WorkerRegistry {
 public:
  explicit StaticRegistry(std::int64_t worker) { roster_.assigned = worker; }

  Status enrol(const std::string& layout) override {
    if (roster_.layout.empty()) roster_.layout = layout;
    return {};
  }

  Result<Roster> read() override {
    roster_.clock_ms = unix_ms();
    return roster_;
  }

  Result<bool> replace(std::int64_t worker, const std::optional<WorkerRow>& /*old*/,
                       const WorkerRow& row) override {
    roster_.rows[worker] = row;
    return true;
  }

 private:
  Roster roster_;
};

}  // namespace leafd::snowflake
