#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "schemes/segment/tag_row.h"

namespace leafd {

// Names a server, or a cluster that loses no commits. A counter that has moved to another origin
// may lack its last reservations.
using Origin = std::int64_t;
inline constexpr Origin no_origin = -1;

// Where a store's last answer came from.
struct StoreView {
  Origin origin = no_origin;
  Origin former_origin = no_origin;  // What the marks of an older leafd call the same origin.
  std::int64_t incarnation = 0;      // Changes when the table is created again.
  std::int64_t connection = 0;       // Changes when the store connects again.
  // The tables are so new that a dump may still be loading into them.
  bool is_settling = false;
  std::int64_t highest_counter = int64_max;  // What the counter's column can hold.
  std::optional<std::int64_t> unix_us{};     // The store's clock, if a counter can follow it.

  bool is_same_table(const StoreView& other) const {
    return origin == other.origin && incarnation == other.incarnation;
  }
};

// A request for a range.
struct Claim {
  std::string tag;
  std::int64_t count = 0;
  std::int64_t lowest = 0;  // Nothing is reserved if max_id is below this.
  // For a tag with a clock floor. The counter does not advance by `count`, but to the store's
  // clock as floor_time() gives it, or to this limit if that is lower. The range is all that it
  // passed on the way.
  std::optional<std::int64_t> clock_limit{};
};

// A request to raise a counter.
struct Lift {
  struct Renewal {
    std::int64_t replaces = 0;  // The stamp is left alone unless its `renewal` is still this.
    Stamp stamp;
  };

  std::string tag;
  std::int64_t to = 0;  // A counter that is there already stays as it is.
  // Where tags share a counter, lost ranges lie just above that counter, so the tag also goes
  // this far above it.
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

// Keeps the counters. Calls block, for a bounded time. One thread at a time uses an instance.
//
// A call for several tags makes one commit. A tag whose row someone else has locked fails with
// row_locked, and does not hold up the others.
class RangeStore {
 public:
  virtual ~RangeStore() = default;

  // Connects if need be. Called while idle, so that a caller seldom meets a dead connection.
  virtual Status ping() = 0;

  virtual Result<std::vector<TagRow>> list() = 0;

  // The row of each tag, if it has one. For a single tag, that may be a row which only the store's
  // collation matches, and whose name differs in case or accents.
  virtual Result<std::vector<std::optional<TagRow>>> find(std::span<const std::string> tags) = 0;

  // Adds the tag, unless a row matches it already.
  virtual Status create(const std::string& tag, std::int64_t step) = 0;

  // Reserves atomically, and returns the ranges only after the commit is confirmed. A claim gets
  // nothing if its row is gone, bad, too low or without room. After an error, the IDs may or may
  // not be spent.
  virtual PerTag<std::optional<Range>> reserve(std::span<const Claim> claims) = 0;

  // A renewed stamp names the table that list() or find() read last.
  virtual PerTag<std::monostate> lift(std::span<const Lift> lifts) = 0;

  // Writes the stamps that list() or find() has just reported as unwritten.
  virtual Status write_stamps(std::span<const TagRow> /*rows*/) { return {}; }

  virtual StoreView view() const = 0;
};

// Gives each thread an instance that it may use. It does no I/O.
using RangeStoreFactory = std::function<std::shared_ptr<RangeStore>()>;

}  // namespace leafd
