#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"

namespace leafd::snowflake {

// What a registry knows of one worker id.
struct WorkerRow {
  std::int64_t token = 0;            // Names one start of one node; 0 once that has let go.
  std::int64_t ceiling_ms = 0;       // No ID with this worker id bears a later time.
  std::int64_t expires_ms = 0;       // By the registry's clock.
  std::int64_t clock_offset_ms = 0;  // The holder's clock minus the registry's.
};

struct Roster {
  std::string layout;       // Empty if no node has enrolled.
  bool is_enrolled = true;  // False if this node has yet to be given its worker id.
  std::int64_t clock_ms = 0;
  // With `assigned`, the others may be left out while this node's clock agrees with the registry's.
  std::map<std::int64_t, WorkerRow> rows;
  std::optional<std::int64_t> assigned;  // If set, this node may take no other worker id.
  std::int64_t next_worker = 0;          // Enrolling assigns no lower id than this.
};

// Where one scheme's worker ids are kept. It only stores; LeaseKeeper has the rules. Calls block,
// for a bounded time, and after an error a write may or may not have been made. One thread at a
// time uses an instance.
class WorkerRegistry {
 public:
  virtual ~WorkerRegistry() = default;

  // Records the layout unless there is one, and makes this node known.
  virtual Status enrol(const std::string& layout) = 0;

  virtual Result<Roster> read() = 0;

  // Writes the row durably, unless its token or ceiling has changed since the last read(), which
  // gave `old`.
  virtual Result<bool> replace(std::int64_t worker, const std::optional<WorkerRow>& old,
                               const WorkerRow& row) = 0;
};

// For a worker id that the operator has given to this node alone. It keeps nothing across a
// restart: the node's CeilingFile does.
std::unique_ptr<WorkerRegistry> static_registry(std::int64_t worker);

}  // namespace leafd::snowflake
