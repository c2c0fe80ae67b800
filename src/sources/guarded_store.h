#pragma once

#include <atomic>

#include "base/replaceable.h"
#include "guard/guard.h"
#include "sources/tag_check.h"

namespace leafd {

// Counts how often tags were lifted or refused, for the metrics. Any thread may read the counts.
struct GuardEvents {
  std::atomic<std::int64_t> rewinds = 0;    // Lifts after any loss other than a failover.
  std::atomic<std::int64_t> failovers = 0;  // Lifts after a mere change of server.
  std::atomic<std::int64_t> refusals = 0;   // Times that a tag failed with store_behind.
};

// What the GuardedStores of all threads share for one store. They own it together, and it is
// thread-safe. `guard` and `events` must outlive it.
struct Protection {
  Protection(const SegmentOptions& settings, guard::Guard& own_guard, GuardEvents& counts,
             std::function<std::int64_t()> clock = leafd::unix_us)
      : options(settings), guard(own_guard), events(counts), unix_us(std::move(clock)) {}

  const SegmentOptions options;
  guard::Guard& guard;
  GuardEvents& events;
  const std::function<std::int64_t()> unix_us;  // The node's clock.
  ClockFloor clock_floor{options.max_skew};
  // The marks of deleted tags stay, because a tag may be inserted again. Beyond this many, those of
  // the tags that have been missing for a day are dropped.
  std::size_t most_deleted_marks = 200'000;
  // The tags that waited for an operator at the last listing.
  Replaceable<std::vector<std::string>> stopped;

  // The tags that this process has lifted.
  struct OwnLifts {
    std::int64_t count = 0;
    std::int64_t last = 0;  // Tells lifts apart, because two threads may make the same one.
  };
  std::mutex mutex;
  std::unordered_map<std::string, OwnLifts> own_lifts;
};

// The progress of one tag through a refill or a listing.
struct TagJob {
  std::string tag;
  const Refill* refill = nullptr;  // Null in a listing, which only reads.
  bool may_create = false;
  int attempts = 0;
  std::optional<TagRow> row{};        // As it was last read.
  std::optional<guard::Plan> lift{};  // What that reading called for.
  std::int64_t count = 0;             // How many IDs to reserve.
  std::optional<Result<Grant>> outcome{};
};
using TagJobs = std::vector<TagJob*>;

// Wraps one connection to a store that may lose commits, so that the loss does not lead to
// duplicate IDs. It asks the store's guard what each tag needs, carries that out, and keeps the
// tags' marks.
//
// Each function makes one attempt, and the StoreSource that owns it repeats them. Calls block, and
// only one thread at a time may use an instance.
class GuardedStore {
 public:
  GuardedStore(std::shared_ptr<RangeStore> store, std::shared_ptr<Protection> protection)
      : store_(std::move(store)), shared_(std::move(protection)) {}

  // Connects, and passes the gate, so that the next refill need do neither.
  Status ping();
  Result<ShardReading> read_shards(const Shards& known);

  // Reads the jobs' rows, and creates, lifts or stops the tags that need it. It fails each job
  // whose tag cannot be made safe. The rest may be reserved from, unless some row must be read
  // again.
  enum class Next { reserve, read_again };
  Result<Next> read_and_protect(const TagJobs& jobs);
  // Reserves from the rows that read_and_protect() has just passed. A job gets no range if its row
  // or the store has changed since. A tag with a clock floor may get fewer IDs than it asked for,
  // or none.
  Result<Reserved> reserve(const TagJobs& jobs);

  const StoreView& view() const { return view_; }                       // That of the last answer.
  const guard::StandingPointer& standing() const { return standing_; }  // As of the last reading.

 private:
  // Makes a call to the store, and tells the clock floor of the answer.
  template <typename Call>
  std::invoke_result_t<Call> ask(Call call);

  Status handle_missing(TagJob& job);
  TagCheck examine(TagRow& row, guard::Mark mark);
  bool note_in_marks(const TagRow& row);
  Status lift(const TagJobs& jobs);
  void note_lift(const TagRow& row, const guard::Plan& plan);

  const std::shared_ptr<RangeStore> store_;
  const std::shared_ptr<Protection> shared_;
  guard::Guard& guard_ = shared_->guard;
  guard::Marks& marks_ = guard_.marks();
  guard::Gate gate_{guard_};
  StoreView view_{.answer = {.connection = -1}};  // So the first answer is from a new connection.
  Status clocks_agree_;                           // As of the last answer.
  guard::StandingPointer standing_;
};

}  // namespace leafd
