#pragma once

#include <deque>
#include <map>
#include <set>
#include <shared_mutex>

#include "base/health.h"
#include "base/rate_limit.h"
#include "schemes/scheme.h"
#include "schemes/segment/cached_tag.h"

namespace leafd {

// Holds all tags of a node, and schedules their refills, deadlines and listings.
//
// It does no I/O and reads no clock. Its driver (SegmentService, or a simulation) carries out the
// refills and listings that it asks for, and calls ring_alarms() when next_alarm() is due.
//
// It is thread-safe. A request that the buffer can fill waits only for its own tag's lock, and for
// a moment while some tag is added or removed.
class SegmentCache : public Scheme {
 public:
  explicit SegmentCache(const SegmentOptions& options) : all_{options} {}

  // It is healthy if the store answers, or some tag can be served without it.
  SchemeStatus status() const override;
  // Tags are too many to list, so these are only the ones that would be refused.
  std::vector<std::string> counter_names() const override;
  std::optional<CounterStatus> counter(std::string_view name) const override;
  std::optional<Ids> try_draw(std::string_view name, std::int64_t count) override;
  Status check_key(std::string_view name) const override;
  KeepTime keep_time(std::string_view name) override;
  // Like Scheme::draw(), but with the time given.
  void draw_at(std::string_view name, std::int64_t count, const Completion<Ids>& done, Time now);
  // See CachedTag::preload(). It also returns true for a tag that the cache does not have.
  bool preload(std::string_view name);

  // These show only the tags that the store is known to have. `visit` gets them in order of name,
  // each under its lock.
  using Visitor = std::function<void(const std::string& name, const CachedTag& tag)>;
  void for_each_tag(const Visitor& visit) const;
  std::optional<TagStatus> status_of(std::string_view name) const;
  CacheStatus totals() const;

  // Returns the refills that are due together, so that they can share a commit. Every refill that
  // is begun must be finished.
  std::vector<Refill> begin_refills(Time now);
  void finish_refill(const Refill& refill, const Result<Grant>& outcome, Time now);
  bool may_have_refill() const;

  // Alarms are the timers for the deadlines of waiting requests, and for the retries of refills.
  Time next_alarm() const;
  void ring_alarms(Time now);
  // The driver calls this once a second.
  void count_second() { ++all_.second; }

  // When next_listing() is due, the driver passes the names from begin_listing() to
  // RangeSource::list(), and what that reports to the other two functions.
  Time next_listing() const;
  std::vector<std::string> begin_listing();
  void note_changes(const TagChanges& changes, Time began);
  void finish_listing(const Status& outcome, Time began);

 private:
  struct Entry : CachedTag {
    using CachedTag::CachedTag;

    // A name that has only been asked for is kept only while requests wait for it.
    bool is_confirmed() const { return last_seen != long_ago; }
    bool is_unwanted() const { return !is_confirmed() && waiting() == 0 && !is_reserving(); }

    bool is_counted_with_ids = false;
    bool is_in_refusing = false;
    mutable std::mutex mutex;   // Guards the tag, and the other fields.
    Time last_seen = long_ago;  // When the store last had the tag.
    Time alarm = never;         // The time for which the cache has set an alarm.
  };
  using Names = std::deque<std::string>;

  // These tell the driver that there is work. They are called under the cache's locks.
  virtual void wake_for_refill() {}
  virtual void wake_for_alarm(Time /*due*/) {}
  virtual void wake_for_listing(Time /*due*/) {}

  // Every change to a tag goes through one of these three.
  template <typename Change>
  bool update(std::string_view name, Change change);
  template <typename Change>
  void add_and_update(std::string_view name, Change change);
  void remove_if(std::string_view name, const std::function<bool(const Entry&)>& is_due,
                 const Error& reason);
  void follow_up(const std::string& name, Entry& tag);

  Status may_look_up(std::string_view name, Time now);
  std::vector<Refill> begin_refills_from(Names& queue, Time now);
  void note_outcome(const Refill& refill, const Result<Grant>& outcome, Time now,
                    std::int64_t waiting);
  void confirm(Entry& tag, Time seen);
  void want_listing();

  AllTags all_;
  const SegmentOptions& options_ = all_.options;
  std::atomic<std::int64_t> tags_with_ids_ = 0;
  std::atomic<unsigned> turns_ = 0;  // Counts the calls of begin_refills().
  Health listing_health_{"cannot list tags", "the store answers"};

  // Whoever uses a tag shares this lock, and then takes the tag's own.
  mutable std::shared_mutex tags_mutex_;
  std::map<std::string, Entry, std::less<>> tags_;

  mutable std::mutex mutex_;  // Guards all that follows, and is locked last.
  std::int64_t confirmed_ = 0;
  std::set<std::string> refusing_;  // So that finding these takes no visit to every tag.
  // These queues may name tags that have been served or removed since.
  Names urgent_refills_;
  Names first_refills_;  // Of names that the store is not known to have.
  Names background_refills_;
  std::multimap<Time, std::string> alarms_;

  Time listed_at_ = long_ago;
  bool is_listing_wanted_ = false;
  // The next listing reads these tags again, even if the store is as it was at the last one.
  std::set<std::string> to_list_;
  RateLimit lookups_{50ms, 100};  // Bounds the queries and the memory that unknown names can cost.
  // Tags that were deleted, and so are not created again automatically. Only the latest
  // auto_create_limit are remembered. The guard lifts an older one above its mark if it comes back.
  std::set<std::string, std::less<>> deleted_;
  Names deleted_in_order_;

  RateLimit failure_log_{1s, 5};
  Latencies reservations_;
  std::int64_t failed_reservations_ = 0;
};

}  // namespace leafd
