#pragma once

#include <atomic>

#include "base/backoff.h"
#include "base/rate_meter.h"
#include "base/wait_queue.h"
#include "schemes/segment/range_source.h"
#include "schemes/segment/segment_options.h"
#include "schemes/segment/tag_status.h"

namespace leafd {

// Short enough that a new tag, or a store that has come back, is noticed within a second.
inline constexpr Duration longest_retry_delay = 500ms;
// How long a refusal is repeated to callers before the row is read again.
inline constexpr Duration refusal_lifetime = 250ms;

// What all tags of a cache share. Each updates the counts directly, under its own lock.
struct AllTags {
  const SegmentOptions options;
  std::atomic<std::int64_t> issued = 0;
  std::atomic<std::int64_t> waits = 0;
  std::atomic<std::int64_t> waiting = 0;  // Requests that are waiting now.
  std::atomic<std::int64_t> second = 0;   // The cache's driver counts these, for the tags' rates.
};

// One tag's reserved IDs: the active range, which is being served, and the standby range after it.
class DoubleBuffer {
 public:
  std::int64_t available() const { return available_; }
  // Each is empty if there is no such range.
  Range active() const { return ranges_.empty() ? Range() : ranges_[0]; }
  Range standby() const { return ranges_.size() < 2 ? Range() : ranges_[1]; }
  std::int64_t used() const { return used_; }
  // True when there is no standby, and a tenth or more of the active range is used.
  bool wants_standby() const;

  void add(const Range& range);
  void discard_above(std::int64_t limit);
  // Takes the next `count` IDs, which must be available.
  Ids take(std::int64_t count);

 private:
  // There are more than two only if a request needed more IDs than two ranges held.
  std::vector<Range> ranges_;
  std::int64_t used_ = 0;  // Of the active range.
  std::int64_t available_ = 0;
};

// One tag's buffered IDs and waiting requests, and the rules for when it needs a refill.
//
// It does no I/O, reads no clock and is not thread-safe. SegmentCache owns it, calls it under the
// tag's own lock, and after each call asks for take_refill_request() and next_alarm().
class CachedTag {
 public:
  // A tag whose callers are waiting is refilled before those that only lack a standby range.
  enum class Priority : std::uint8_t { urgent, background };

  // `all` must outlive it.
  explicit CachedTag(AllTags& all) : all_(all) {}

  std::optional<Ids> try_draw(std::int64_t count);
  void draw(std::int64_t count, const Completion<Ids>& done, Time now);
  void fail_waiters(const Error& error, Time due_by = never);
  // Asks for a first range without a request. Returns true once there is nothing to wait for: the
  // tag has IDs, cannot buffer any, or is refused by the store.
  bool preload();

  // Returns the priority of the refill that the tag has asked for since the last call, if any.
  std::optional<Priority> take_refill_request() { return std::exchange(refill_request_, {}); }
  // A tag has one refill in flight at most, so its ranges arrive in order.
  Refill begin_refill(const std::string& name, Time now);
  std::int64_t include_waiters();  // See Refill.
  void finish_refill(const Refill& refill, const Grant& grant, Time now);
  void fail_refill(const Error& failure, Time now);

  // Updates the tag from its row, which was read by a query that began at `read_at`.
  void note_row(const TagRow& row, Time read_at);

  // Returns when the next waiter's deadline passes or a retry is due. The owner must call
  // on_alarm() at that time.
  Time next_alarm() const;
  void on_alarm(const std::string& name, Time now);

  // Whether it has been asked for, or preloaded.
  bool is_used() const { return is_used_; }
  bool is_queued() const { return phase_ == Phase::queued; }
  bool is_reserving() const { return phase_ == Phase::reserving; }
  // Whether the last refill found the tag's row locked, and was the first to fail since a success.
  bool has_just_found_row_locked() const;
  bool is_strict() const { return is_strict_; }
  bool is_tuned_as(const TagRow& row) const {
    return row_.step == row.step && options() == row.options;
  }
  bool has_ids() const { return buffer_.available() > 0; }
  std::int64_t waiting() const { return std::ssize(queue_.waiters()); }
  TagVitals vitals() const;
  TagStatus status(const std::string& name) const;

 private:
  enum class Phase : std::uint8_t {
    idle,
    queued,             // A refill has been asked for.
    reserving,          // That refill is in flight.
    backing_off,        // The last refill failed.
    waiting_for_clock,  // The tag has a clock floor, and the clock had too few IDs.
  };
  struct Request {
    std::int64_t count;
    std::int64_t arrival;  // Its number, which is counts_.waits as of its arrival.
  };
  using Queue = WaitQueue<Request, Ids>;
  // As much of a TagRow as the cache needs. A node may have 100,000 tags, so their bytes count.
  struct Row {
    std::int64_t max_id = 0;
    std::int64_t step = 0;
    std::int64_t updated = -1;
    std::int64_t lifts = 0;
  };

  TagOptions options() const { return options_ ? *options_ : TagOptions(); }
  bool wants_refill() const;
  bool lacks_raised_step() const;
  bool is_refused() const;  // The last refill failed, and not because of an outage.
  void request_refill();
  Traffic traffic(Time now) const;
  void note_reservation(const Refill& refill, const Grant& grant, bool follows_failure, Time now);
  void serve_refill(const Grant& grant);
  void serve_waiters(std::int64_t last_arrival, bool may_overtake);
  Ids take(std::int64_t count);

  AllTags& all_;
  DoubleBuffer buffer_;
  std::int64_t set_aside_ = 0;  // Buffered IDs that are being gathered for the first waiter.
  Queue queue_;
  std::int64_t last_included_ = 0;  // The last request that arrived before the present reservation.
  Counts counts_;
  RateMeter issue_rate_;

  Row row_;
  std::unique_ptr<TagOptions> options_;  // Null if it has none, as is usual.
  Time row_read_at_ = long_ago;
  bool is_used_ = false;
  bool is_strict_ = false;
  bool is_ambiguous_ = false;
  bool has_bad_row_ = false;
  bool is_step_raised_ = false;  // And no refill has brought that many IDs yet.

  Phase phase_ = Phase::idle;
  std::optional<Priority> refill_request_;
  bool has_waited_for_clock_ = false;
  Time resume_at_ = never;          // The end of backing_off or waiting_for_clock.
  std::unique_ptr<Error> failure_;  // Null unless the last refill failed.
  Backoff backoff_{longest_retry_delay};

  LastRefill last_refill_;  // The last one that succeeded.
  Time reserved_at_;        // When that began.
  std::int64_t asked_ = 0;  // The IDs that callers have asked for since.
  std::int64_t step_for_no_waits_ = 0;
};

}  // namespace leafd
