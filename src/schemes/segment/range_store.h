#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "schemes/segment/tag_row.h"

namespace leafd {

// Identifies a server, or a whole cluster if its failovers lose no commits. A counter that has
// moved to another origin may lack its last reservations.
using Origin = std::int64_t;
inline constexpr Origin no_origin = -1;

// Describes the server, table and connection that a store's last answer came from.
struct StoreView {
  Origin origin = no_origin;
  Origin former_origin = no_origin;  // The same origin, as an older leafd's marks name it.
  std::int64_t incarnation = 0;      // Changes when the table is created again.
  std::int64_t connection = 0;       // Changes when the store connects again.
  // The tables are so new that a dump may still be loading into them.
  bool is_settling = false;
  std::int64_t highest_counter = int64_max;  // What the counter's column can hold.
  std::optional<std::int64_t> unix_us{};     // The store's clock, if it supports a clock floor.

  bool is_same_table(const StoreView& other) const {
    return origin == other.origin && incarnation == other.incarnation;
  }
};

// A request for a range.
struct Claim {
  std::string tag;
  std::int64_t count = 0;
  std::int64_t lowest = 0;  // Nothing is reserved if max_id is below this.
  // Set for a tag with a clock floor. The counter then does not advance by `count`. It is set to
  // the store's clock, converted by floor_time(), or to this limit if that is lower. The range
  // holds all IDs between the old counter and the new one.
  std::optional<std::int64_t> clock_limit{};
};

// A request to raise a counter.
struct Lift {
  struct Renewal {
    std::int64_t replaces = 0;  // The stamp is left alone unless its `renewal` is still this.
    Stamp stamp;
  };

  std::string tag;
  std::int64_t to = 0;  // A counter that is already this high is not changed.
  // In a stub table all tags share one counter, and the lost ranges lie just above it. There, the
  // tag is also lifted at least this far above the shared counter.
  std::int64_t gap = 0;
  std::optional<Renewal> renewal{};  // It is committed together with the counter.
};

// The outcomes of one call for several tags, in the order of those tags; or the failure of the
// whole call.
template <typename T>
using PerTag = Result<std::vector<Result<T>>>;

// Calls `process` for a few hundred items at a time, until a call fails. That keeps the statements
// and the transactions for many tags short.
template <typename T, typename Process>
Status in_batches(const std::vector<T>& items, Process process) {
  constexpr std::size_t batch_size = 500;
  Status status;
  for (std::size_t at = 0; status && at < items.size(); at += batch_size)
    status = process(std::span(items).subspan(at, std::min(batch_size, items.size() - at)));
  return status;
}

// The interface to a database that keeps the tags' counters. The implementations are in stores/.
// Calls block for a bounded time, and only one thread at a time may use an instance.
//
// A call for several tags makes one commit. If another transaction has locked a tag's row, that tag
// fails with row_locked, and the others are not delayed.
class RangeStore {
 public:
  virtual ~RangeStore() = default;

  // Connects if need be. Called while idle, so that a caller seldom meets a dead connection.
  virtual Status ping() = 0;

  virtual Result<std::vector<TagRow>> list() = 0;

  // Returns the row of each tag, if it has one. A call for a single tag may return a row whose name
  // differs in case or accents, if the store's collation treats the names as equal.
  virtual Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) = 0;

  // Adds the tag, unless a row matches it already.
  virtual Status create(const std::string& tag, std::int64_t step) = 0;

  // Reserves atomically, and returns the ranges only after the commit is confirmed. A claim gets no
  // range if its row is missing or invalid, or its counter is below `lowest` or cannot advance.
  // After an error, the IDs may or may not have been reserved.
  virtual PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) = 0;

  // Raises counters. A stamp that it renews names the table that list() or find() read last.
  virtual PerTag<std::monostate> lift(std::span<const Lift> lifts) = 0;

  // Writes the stamps that list() or find() has just reported as unwritten.
  virtual Status write_stamps(std::span<const TagRow> /*rows*/) { return {}; }

  // A store with one server and no clock floor only needs to return `{.origin = 0}`.
  virtual StoreView view() const = 0;
};

// Gives each thread an instance that it may use. It does no I/O.
using RangeStoreFactory = std::function<std::shared_ptr<RangeStore>()>;

}  // namespace leafd
