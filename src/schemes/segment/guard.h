#pragma once

#include <atomic>

#include "schemes/segment/clock_floor.h"
#include "schemes/segment/loss.h"
#include "schemes/segment/marks.h"

namespace leafd {

// Counts how often the guards have acted, for the metrics. Any thread may read the counts.
struct GuardEvents {
  std::atomic<std::int64_t> rewinds = 0;    // Lifts after any loss other than a failover.
  std::atomic<std::int64_t> failovers = 0;  // Lifts after a mere change of server.
  std::atomic<std::int64_t> refusals = 0;   // Times that a tag failed with store_behind.
};

// The state that all guards of one store share. Each thread has its own Guard, and those own this
// object together. It is thread-safe. `events` must outlive it.
struct Protection {
  Protection(const SegmentOptions& settings, std::shared_ptr<Marks> own_marks, GuardEvents& counts,
             std::function<std::int64_t()> clock = leafd::unix_us)
      : options(settings), marks(std::move(own_marks)), events(counts), unix_us(std::move(clock)) {}

  const SegmentOptions options;
  const std::shared_ptr<Marks> marks;
  GuardEvents& events;
  const std::function<std::int64_t()> unix_us;  // The node's clock.
  EarliestId earliest{options.max_skew};
};

// Wraps a store that may lose commits, as in a restore or a failover, so that the loss does not
// lead to duplicate IDs. docs/guarantees.md explains the three protections that it applies: the
// node's marks, the store's stamps and the clock floor.
//
// A refill calls find() and then reserve(). find() checks each row for a loss. If it finds one, it
// lifts the counter above the IDs that other nodes may hold, or refuses the tag if it cannot.
// reserve() then takes the ranges, and raises the marks before it returns them.
//
// Each source that with_guard() makes owns one Guard. Calls block, and only one thread at a time
// may use an instance.
class Guard {
 public:
  Guard(std::shared_ptr<RangeStore> store, std::shared_ptr<Protection> protection)
      : store_(std::move(store)), shared_(std::move(protection)), marks_(*shared_->marks) {}

  // Lists all tags and updates their marks. It also repairs a loss in a tag that nobody is using,
  // which protects the nodes and programs that could not notice that loss themselves.
  Result<std::vector<TagRow>> list();

  // Like RangeStore::find(), but it repairs any loss first. A tag that cannot be made safe to
  // reserve from gets an error instead of its row.
  PerTag<std::optional<TagRow>> find(std::span<const std::string> tags);

  struct Order {
    const TagRow* row;  // From the last call of find().
    std::int64_t count;
  };
  // Reserves a range for each order. An order gets no range if its row or the table has changed
  // since find(), and the caller should then start again with find(). A tag with a clock floor may
  // get fewer IDs than it asked for, or none.
  PerTag<std::optional<Range>> reserve(std::span<const Order> orders);

  // Returns how many IDs could be reserved for a tag with a clock floor, at the time when the last
  // find() read `row`. The number grows by one per microsecond. If it is negative, the node must
  // wait that many microseconds.
  std::int64_t available_clock_ids(const TagRow& row) const;

 private:
  // A loss, the lift that repairs it, and the node's mark from before the lift.
  struct Repair {
    Loss loss;
    Lift lift;
    Mark mark;
  };

  // Makes a call to the store. If it succeeds, this records which server and table answered, and
  // whether the store's clock agrees with the node's.
  template <typename Call>
  std::invoke_result_t<Call> ask(Call call);

  Result<bool> is_floored(const TagRow& row, const std::optional<Mark>& mark) const;
  Result<std::optional<Repair>> examine(TagRow& row, const std::optional<Mark>& mark);
  Result<std::optional<Repair>> plan_repair(Loss loss, const TagRow& row, const Mark& mark) const;
  // Records in the marks that the row has been checked, and is safe to reserve from.
  void vouch(const TagRow& row);
  // Logs and counts a repair.
  void report(const Repair& repair, const TagRow& row);

  const std::shared_ptr<RangeStore> store_;
  const std::shared_ptr<Protection> shared_;
  Marks& marks_;

  // These two describe the store's last successful answer.
  StoreView view_;
  Status clocks_agree_;
  std::optional<StoreView> previous_view_;  // Like view_, but empty until the first answer.
  std::optional<StoreView> listed_view_;    // The view of the last successful listing.
};

}  // namespace leafd
