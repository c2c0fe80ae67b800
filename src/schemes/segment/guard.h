#pragma once

#include <atomic>

#include "schemes/segment/clock_floor.h"
#include "schemes/segment/loss.h"
#include "schemes/segment/marks.h"

namespace leafd {

// How often the guard has acted. Any thread may read them.
struct GuardEvents {
  std::atomic<std::int64_t> rewinds = 0;
  std::atomic<std::int64_t> failovers = 0;
  std::atomic<std::int64_t> refusals = 0;
};

// What the guards of all threads share for one store. `events` must outlive it.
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

// Stands before a store that may forget reservations, and lets no range through that it can tell
// to be unsafe. It goes by the node's marks, the store's stamps and the clock floor. When a tag
// shows a loss, the guard lifts its counter over whatever other nodes may hold.
//
// Calls block. One thread at a time uses an instance.
class Guard {
 public:
  Guard(std::shared_ptr<RangeStore> store, std::shared_ptr<Protection> protection)
      : store_(std::move(store)), shared_(std::move(protection)), marks_(*shared_->marks) {}

  // Also lifts idle tags, which protects the nodes and programs that have no guard.
  Result<std::vector<TagRow>> list();

  // As RangeStore::find(), but each row is safe to reserve from, or is refused.
  PerTag<std::optional<TagRow>> find(std::span<const std::string> tags);

  struct Order {
    const TagRow* row;  // From the last call of find().
    std::int64_t count;
  };
  // An order gets nothing where find() would act again. A floored tag may get fewer IDs.
  PerTag<std::optional<Range>> reserve(std::span<const Order> orders);

  // How many IDs the clock has for a floored row of the last find(). It gains one per microsecond,
  // and is negative while the node must wait.
  std::int64_t ids_on_clock(const TagRow& row) const;

 private:
  struct Repair {
    Loss loss;
    Lift lift;
    Mark mark;
  };

  // Makes a call to the store, and takes note of where the answer came from.
  template <typename Call>
  std::invoke_result_t<Call> ask(Call call);

  Result<bool> is_floored(const TagRow& row, const std::optional<Mark>& mark) const;
  Result<std::optional<Repair>> examine(TagRow& row, const std::optional<Mark>& mark);
  Result<std::optional<Repair>> plan_repair(Loss loss, const TagRow& row, const Mark& mark) const;
  void vouch(const TagRow& row);
  void report(const Repair& repair, const TagRow& row);

  const std::shared_ptr<RangeStore> store_;
  const std::shared_ptr<Protection> shared_;
  Marks& marks_;

  // Of the last answer.
  StoreView view_;
  Status clocks_agree_;
  std::optional<StoreView> previous_view_;
  std::optional<StoreView> listed_view_;
};

}  // namespace leafd
