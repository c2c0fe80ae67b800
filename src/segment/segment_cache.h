#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/rate_limit.h"
#include "base/wait_queue.h"
#include "segment/range_source.h"
#include "segment/segment_options.h"
#include "segment/tag_status.h"

namespace leafd {

// Every tag's buffer and waiting requests, and the rules for when to go to the store.
//
// It does no I/O, reads no clock and is not thread-safe. Its owner (SegmentService, or a test)
// carries out the refills and listings that it asks for, and rings its alarms.
class SegmentCache {
 public:
  explicit SegmentCache(const SegmentOptions& options) : options_(options) {}

  // The fast path: IDs from the buffer, or nothing if that takes draw().
  std::optional<Ids> try_draw(std::string_view name, std::int64_t count);
  void draw(std::string_view name, std::int64_t count, DrawCompletion done, Time now);

  bool knows(std::string_view name) const;
  std::int64_t waiting_for(const std::string& name) const { return tags_.at(name).waiters.size(); }
  // Good if the store answers, or some tag can be served without it.
  Status readiness() const;
  CacheStatus status() const;
  // Adds to `page` from the next few hundred tags. False once there are no more.
  bool continue_search(const TagSearch& search, TagPage& page) const;

  // Every refill that is begun must be finished. A tag has at most one in flight.
  bool may_have_refill() const { return !urgent_.empty() || !prefetches_.empty(); }
  // Those that are due together, so that they can share a commit.
  std::vector<Refill> begin_refills(Time now);
  void finish_refill(const Refill& refill, const Result<Grant>& outcome, Time now);

  // Deadlines and retries.
  Time next_alarm() const { return alarms_.empty() ? never : alarms_.begin()->first; }
  void ring_alarms(Time now);

  // A listing of all tags, whose query started at `began`. Its rows may come in several parts.
  Time next_listing() const;
  void note_rows(std::span<const TagRow> rows, Time began);
  void finish_listing(const Status& outcome, Time began);

 private:
  // A tag rests after a failure, and pauses while its clock floor has no IDs.
  enum class Phase { idle, queued, reserving, resting, pausing };

  struct Tag {
    DoubleBuffer buffer;
    WaitQueue waiters;
    Phase phase = Phase::idle;
    Reservation reservation;  // The last that succeeded,
    Time reserved_at;         // when it began,
    std::int64_t asked = 0;   // and the IDs asked for since.
    Time seen = long_ago;  // When the store last had this tag. A name only asked for has no time.
    TagRow row;            // Without its name.
    Time row_read = long_ago;
    bool is_strict = false;
    bool has_paused = false;
    std::int64_t set_aside = 0;  // Buffered IDs that are being gathered for the first waiter.
    Time rest_until = long_ago;
    Time alarm = never;
    int failures = 0;  // In a row.
    std::optional<Error> failure;
    Counts counts;
    std::int64_t step_for_no_waits = 0;

    bool confirmed() const { return seen != long_ago; }
  };

  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Tags = std::unordered_map<std::string, Tag, NameHash, std::equal_to<>>;
  using Entry = Tags::value_type;

  Result<Entry*> admit(std::string_view name, Time now);
  void confirm(Entry& entry, Time seen);
  void apply(Entry& entry, const TagRow& row, Time read);
  void note_reservation(Tag& tag, const Refill& refill, const Grant& grant, Time now);
  void serve(Tag& tag, std::int64_t arrivals, bool may_pass);
  void serve_refill(Tag& tag, const Refill& refill, const Grant& grant);
  void tally(Tag& tag, std::int64_t Counts::*counter, std::int64_t amount);
  bool wants_refill(const Tag& tag) const;
  void queue_refill(Entry& entry);
  void rest(Entry& entry, const Error& failure, Time now);
  void ring_alarm(Entry& entry, Time now);
  void set_alarm(Entry& entry);
  void fail_waiters(Tag& tag, const Error& error, Time due = never);
  Tags::iterator evict(Tags::iterator entry, const Error& reason);

  SegmentOptions options_;
  Tags tags_;
  std::map<std::string_view, const Tag*> by_name_;  // The confirmed ones.
  std::int64_t waiting_ = 0;
  Counts counts_;
  Latencies reservations_;
  std::int64_t failed_reservations_ = 0;
  // Tags that were deleted on purpose. Creating one again would repeat its IDs.
  std::unordered_set<std::string> retired_;

  // These hold names and not pointers, so that evicting a tag need not search them. A tag whose
  // callers wait goes ahead of those that only lack a standby.
  std::deque<std::string> urgent_;
  std::deque<std::string> prefetches_;
  std::multimap<Time, std::string> alarms_;

  // Bounds the queries and the memory that unknown names can cost.
  RateLimit lookups_{50ms, 100};

  Time listed_ = long_ago;
  bool listing_wanted_ = false;
  Status listing_ = Error{ErrorCode::store_unavailable, "the store has not answered yet"};
};

}  // namespace leafd
