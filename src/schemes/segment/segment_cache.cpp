#include "schemes/segment/segment_cache.h"

#include <thread>

#include "base/check.h"
#include "base/log.h"
#include "base/text.h"

namespace leafd {
namespace {

constexpr std::size_t most_refills_per_commit = 250;
// A request that shares a core with a page waits for one visit, which takes about 10 microseconds.
constexpr int tags_per_visit = 24;

}  // namespace

// Returns false if there is no such tag.
template <typename Change>
bool SegmentCache::update(std::string_view name, Change change) {
  const std::shared_lock tags_lock(tags_mutex_);
  const auto found = tags_.find(name);
  if (found == tags_.end()) return false;
  const std::lock_guard tag_lock(found->second.mutex);
  change(found->second);
  follow_up(found->first, found->second);
  return true;
}

template <typename Change>
void SegmentCache::add_and_update(std::string_view name, Change change) {
  const std::lock_guard tags_lock(tags_mutex_);
  const auto found = tags_.try_emplace(std::string(name), all_).first;
  change(found->second);
  follow_up(found->first, found->second);
}

void SegmentCache::remove_if(std::string_view name, const std::function<bool(const Entry&)>& is_due,
                             const Error& reason) {
  const std::lock_guard tags_lock(tags_mutex_);
  const auto found = tags_.find(name);
  if (found == tags_.end() || !is_due(found->second)) return;
  const auto removed = tags_.extract(found);
  Entry& tag = removed.mapped();
  tag.fail_waiters(reason);
  if (tag.is_counted_with_ids) --tags_with_ids_;
  if (!tag.is_confirmed()) return;

  const std::lock_guard lock(mutex_);
  --confirmed_;
  refusing_.erase(removed.key());
  to_list_.insert(removed.key());  // The same row may be back before any digest shows a change.
  if (deleted_.insert(removed.key()).second) deleted_in_order_.push_back(removed.key());
  if (std::ssize(deleted_) > options_.auto_create_limit) {
    deleted_.erase(deleted_in_order_.front());
    deleted_in_order_.pop_front();
  }
}

// Schedules whatever the tag needs after a change.
void SegmentCache::follow_up(const std::string& name, Entry& tag) {
  if (std::exchange(tag.is_counted_with_ids, tag.has_ids()) != tag.has_ids())
    tags_with_ids_ += tag.has_ids() ? 1 : -1;
  const bool would_refuse = !tag.has_ids() && tag.is_confirmed() && tag.vitals().would_refuse;
  if (std::exchange(tag.is_in_refusing, would_refuse) != would_refuse) {
    const std::lock_guard lock(mutex_);
    refusing_.erase(name);
    if (would_refuse) refusing_.insert(name);
  }

  if (const std::optional<CachedTag::Priority> priority = tag.take_refill_request()) {
    const std::lock_guard lock(mutex_);
    Names& queue = priority == CachedTag::Priority::urgent ? urgent_refills_ : background_refills_;
    (tag.is_confirmed() ? queue : first_refills_).push_back(name);
    wake_for_refill();
  }
  if (const Time due = tag.next_alarm(); due < tag.alarm) {
    const std::lock_guard lock(mutex_);
    alarms_.emplace(tag.alarm = due, name);
    wake_for_alarm(due);
  }
}

std::optional<Ids> SegmentCache::try_draw(std::string_view name, std::int64_t count) {
  std::optional<Ids> ids;
  update(name, [&](Entry& tag) { ids = tag.try_draw(count); });
  return ids;
}

void SegmentCache::draw_at(std::string_view name, std::int64_t count, const Completion<Ids>& done,
                           Time now) {
  const auto draw_from = [&](Entry& tag) { tag.draw(count, done, now); };
  if (update(name, draw_from)) return;
  if (const Status allowed = may_look_up(name, now); !allowed) return done(allowed.error());
  add_and_update(name, draw_from);
  // Other requests may have reached max_waiting since may_look_up(), so that this one was refused.
  remove_if(name, &Entry::is_unwanted, too_many_waiting());
}

// Fails if a request for a name that the cache lacks must be answered without asking the store.
Status SegmentCache::may_look_up(std::string_view name, Time now) {
  if (all_.waiting >= options_.max_waiting) return too_many_waiting();
  if (const std::lock_guard lock(mutex_); lookups_.take(now)) return {};

  // Too many unknown names are being looked up. Answer from the last listing instead, and list more
  // often for as long as this lasts.
  want_listing();
  TRY(listing_health_.status());
  const std::shared_lock tags_lock(tags_mutex_);
  if (options_.auto_create && std::ssize(tags_) < options_.auto_create_limit)
    return Error{ErrorCode::overloaded, "too many tags are being created at once; retry"};
  return unknown_tag(name);
}

SchemeStatus SegmentCache::status() const {
  // The dashboard shows this scheme tag by tag, and not in its list of schemes.
  return {false, all_.issued, tags_with_ids_ > 0 ? Status() : listing_health_.status()};
}

std::vector<std::string> SegmentCache::counter_names() const {
  const std::lock_guard lock(mutex_);
  return {refusing_.begin(), refusing_.end()};
}

std::optional<CounterStatus> SegmentCache::counter(std::string_view name) const {
  if (const std::optional<TagStatus> tag = status_of(name))
    return CounterStatus{tag->access(), tag->counts.issued, tag->supply()};
  // A tag that has been deleted, or that a code needs, is missed by real callers.
  const Status store = listing_health_.status();
  const std::lock_guard lock(mutex_);
  const bool is_deleted = deleted_.contains(name);
  if (!is_deleted && !options_.id_limit_of(std::string(name))) return {};
  const bool is_missing = store && (is_deleted || !options_.auto_create);
  return CounterStatus{is_missing ? unknown_tag(name) : store};
}

Status SegmentCache::check_key(std::string_view name) const {
  return status_of(name) ? Status() : unknown_tag(name);
}

KeepTime SegmentCache::keep_time(std::string_view name) {
  bool may_be_kept = false;
  update(name, [&](const Entry& tag) { may_be_kept = !tag.is_strict(); });
  return may_be_kept ? options_.keep : 0s;
}

bool SegmentCache::preload(std::string_view name) {
  bool is_done = true;
  update(name, [&](Entry& tag) { is_done = tag.preload(); });
  return is_done;
}

// Between two runs of tags, it lets other threads have the lock and the processor. It sleeps for
// that, because Linux may ignore a yield.
void SegmentCache::for_each_tag(const Visitor& visit) const {
  for (std::string resume_at;; std::this_thread::sleep_for(10us)) {
    const std::shared_lock tags_lock(tags_mutex_);
    auto next = tags_.lower_bound(resume_at);
    for (int visited = 0; visited < tags_per_visit && next != tags_.end(); ++visited, ++next) {
      const std::lock_guard tag_lock(next->second.mutex);
      if (next->second.is_confirmed()) visit(next->first, next->second);
    }
    if (next == tags_.end()) return;
    resume_at = next->first;
  }
}

std::optional<TagStatus> SegmentCache::status_of(std::string_view name) const {
  const std::shared_lock tags_lock(tags_mutex_);
  const auto found = tags_.find(name);
  if (found == tags_.end()) return {};
  const auto& [own_name, tag] = *found;
  const std::lock_guard tag_lock(tag.mutex);
  return tag.is_confirmed() ? std::optional(tag.status(own_name)) : std::nullopt;
}

CacheStatus SegmentCache::totals() const {
  const std::lock_guard lock(mutex_);
  return {listing_health_.status(), confirmed_, all_.waits, all_.waiting, reservations_,
          failed_reservations_};
}

bool SegmentCache::may_have_refill() const {
  const std::lock_guard lock(mutex_);
  return !urgent_refills_.empty() || !first_refills_.empty() || !background_refills_.empty();
}

std::vector<Refill> SegmentCache::begin_refills(Time now) {
  // Waiting callers do not share a commit with standby ranges, which would only delay it. Nor do
  // known tags share one with other names, which the store may be slow to create, or refuse.
  std::array queues{&urgent_refills_, &first_refills_, &background_refills_};
  // The first two take turns, or a busy strict tag, which is always urgent, would starve new names.
  if (++turns_ % 2 == 0) std::swap(queues[0], queues[1]);
  for (Names* queue : queues) {
    if (std::vector<Refill> refills = begin_refills_from(*queue, now); !refills.empty())
      return refills;
  }
  return {};
}

std::vector<Refill> SegmentCache::begin_refills_from(Names& queue, Time now) {
  std::vector<Refill> refills;
  for (bool must_go_alone = false; !must_go_alone && refills.size() < most_refills_per_commit;) {
    std::unique_lock lock(mutex_);
    if (queue.empty()) break;
    const std::string name = std::move(queue.front());
    queue.pop_front();
    lock.unlock();

    update(name, [&](Entry& tag) {
      if (!tag.is_queued()) return;
      const std::lock_guard relock(mutex_);
      // A tag that found its row locked is retried once in a batch of its own. Only a refill for a
      // single tag waits for the row's lock, and that wait gives it a fair turn among busy nodes.
      must_go_alone = tag.has_just_found_row_locked();
      if (must_go_alone && !refills.empty()) return queue.push_front(name);
      refills.push_back(tag.begin_refill(name, now));
      refills.back().include_waiters = [this, name] {
        std::int64_t ids_wanted = 0;
        update(name, [&](Entry& own) { ids_wanted = own.include_waiters(); });
        return ids_wanted;
      };
      refills.back().may_create = options_.auto_create && !tag.is_confirmed() &&
                                  !deleted_.contains(name) &&
                                  std::ssize(tags_) <= options_.auto_create_limit;
    });
  }
  return refills;
}

void SegmentCache::finish_refill(const Refill& refill, const Result<Grant>& outcome, Time now) {
  if (outcome.failed_with(ErrorCode::unknown_tag))
    return remove_if(refill.tag, &Entry::is_reserving, outcome.error());
  const bool is_in_cache = update(refill.tag, [&](Entry& tag) {
    check(tag.is_reserving(), "a refill ends once");
    note_outcome(refill, outcome, now, tag.waiting());
    if (!outcome) return tag.fail_refill(outcome.error(), now);
    confirm(tag, now);
    tag.finish_refill(refill, *outcome, now);
  });
  check(is_in_cache, "a tag stays in the cache while its refill is in flight");
}

// Records a refill's outcome in the log and the metrics, and for the next listing.
void SegmentCache::note_outcome(const Refill& refill, const Result<Grant>& outcome, Time now,
                                std::int64_t waiting) {
  if (!outcome && is_outage(outcome.error())) want_listing();  // Readiness follows the listing.
  const std::lock_guard lock(mutex_);
  if (!outcome) {
    ++failed_reservations_;
    if (failure_log_.take(now))
      logger().warn("cannot refill tag {}: {}", in_quotes(refill.tag), outcome.error().detail);
    return;
  }
  to_list_.insert(refill.tag);
  const Range& range = outcome->range;
  if (range.count > 0) reservations_.add(now - refill.began);
  if (range.count == 0 || !logger().should_log(spdlog::level::debug)) return;
  logger().debug("tag {} reserved {} to {} in {} ms; {} requests waited", in_quotes(refill.tag),
                 range.first, range.last(), (now - refill.began) / 1ms, waiting);
}

// Notes that the store had the tag at the time `seen`.
void SegmentCache::confirm(Entry& tag, Time seen) {
  if (!tag.is_confirmed()) {
    const std::lock_guard lock(mutex_);
    ++confirmed_;
    // Only the names that turn out not to exist count against the limit on lookups.
    if (tag.is_used()) lookups_.refund();
  }
  tag.last_seen = std::max(tag.last_seen, seen);
}

Time SegmentCache::next_alarm() const {
  const std::lock_guard lock(mutex_);
  return alarms_.empty() ? never : alarms_.begin()->first;
}

void SegmentCache::ring_alarms(Time now) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (alarms_.empty() || alarms_.begin()->first > now) return;
    const auto alarm = alarms_.extract(alarms_.begin());
    lock.unlock();

    bool is_unwanted = false;
    update(alarm.mapped(), [&](Entry& tag) {
      if (tag.alarm != alarm.key()) return;  // An earlier alarm has taken the place of this one.
      tag.alarm = never;
      tag.on_alarm(alarm.mapped(), now);
      is_unwanted = tag.is_unwanted();
    });
    if (is_unwanted) remove_if(alarm.mapped(), &Entry::is_unwanted, unknown_tag(alarm.mapped()));
  }
}

Time SegmentCache::next_listing() const {
  const std::lock_guard lock(mutex_);
  return listed_at_ + (is_listing_wanted_ ? longest_retry_delay : Duration(options_.refresh));
}

void SegmentCache::want_listing() {
  const std::lock_guard lock(mutex_);
  is_listing_wanted_ = true;
  wake_for_listing(listed_at_ + longest_retry_delay);
}

std::vector<std::string> SegmentCache::begin_listing() {
  std::unique_lock lock(mutex_);
  const std::set<std::string> names = std::exchange(to_list_, {});
  lock.unlock();
  return {names.begin(), names.end()};
}

void SegmentCache::note_changes(const TagChanges& changes, Time began) {
  for (const TagRow& row : changes.rows) {
    const auto note_row = [&](Entry& tag) {
      // The row may change back before the next listing, whose digests would then show nothing.
      if (tag.is_confirmed() && !tag.is_tuned_as(row)) {
        const std::lock_guard lock(mutex_);
        to_list_.insert(row.name);
      }
      confirm(tag, began);
      tag.note_row(row, began);
    };
    if (!update(row.name, note_row)) add_and_update(row.name, note_row);
  }
  for (const std::string& name : changes.deleted) {
    const auto is_gone = [&](const Entry& tag) {
      if (!tag.is_confirmed()) return false;
      // A tag stays until its refill is back, or a second refill could be put in flight beside it.
      if (tag.last_seen < began && !tag.is_reserving()) return true;
      const std::lock_guard lock(mutex_);
      to_list_.insert(name);
      return false;
    };
    remove_if(name, is_gone, unknown_tag(name));
  }
}

void SegmentCache::finish_listing(const Status& outcome, Time began) {
  listing_health_.update(outcome);
  const std::lock_guard lock(mutex_);
  listed_at_ = began;
  is_listing_wanted_ = !outcome;
}

}  // namespace leafd
