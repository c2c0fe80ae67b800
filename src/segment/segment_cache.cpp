#include "segment/segment_cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/check.h"
#include "base/text.h"

namespace leafd {
namespace {

constexpr Duration first_retry = 25ms;
// Short enough that a new tag, or a store that has come back, is noticed within a second.
constexpr Duration longest_retry = 500ms;
// How long a refusal is repeated to callers before the row is read again.
constexpr Duration refusal_lifetime = 250ms;

}  // namespace

std::optional<Ids> SegmentCache::try_draw(std::string_view name, std::int64_t count) {
  const auto entry = tags_.find(name);
  if (entry == tags_.end()) return std::nullopt;
  Tag& tag = entry->second;
  // This may pass a waiter that wants more than there is. It cannot starve that waiter, whose
  // refill does not count on the buffer.
  if (tag.buffer.available() < count) return std::nullopt;
  Ids ids = tag.buffer.take(count);
  tag.asked += count;
  tally(tag, &Counts::issued, count);
  if (tag.phase == Phase::idle && wants_refill(tag)) queue_refill(*entry);
  return ids;
}

void SegmentCache::draw(std::string_view name, std::int64_t count, DrawCompletion done, Time now) {
  if (std::optional<Ids> ids = try_draw(name, count)) return done(std::move(*ids));
  const Result<Entry*> entry = admit(name, now);
  if (!entry) {
    const auto known = tags_.find(name);
    if (known != tags_.end()) tally(known->second, &Counts::errors, 1);
    return done(entry.error());
  }

  Tag& tag = (*entry)->second;
  const bool is_first = tag.waiters.empty();
  tag.waiters.push(count, now + options_.wait, std::move(done));
  tag.asked += count;
  ++waiting_;
  tally(tag, &Counts::waits, 1);
  if (tag.phase == Phase::idle || (tag.phase == Phase::queued && is_first)) queue_refill(**entry);
  set_alarm(**entry);
}

// The tag on which a request may wait, or the reason to answer it at once.
Result<SegmentCache::Entry*> SegmentCache::admit(std::string_view name, Time now) {
  if (waiting_ >= options_.max_waiting) return too_many_waiting();
  if (const auto entry = tags_.find(name); entry != tags_.end()) {
    const Tag& tag = entry->second;
    if (tag.phase == Phase::resting && !is_outage(*tag.failure)) return *tag.failure;
    return &*entry;
  }
  if (lookups_.take(now)) return &*tags_.try_emplace(std::string(name)).first;

  // A flood of unknown names is answered from the listing, which is kept fresh meanwhile.
  listing_wanted_ = true;
  if (!listing_) return listing_.error();
  if (options_.auto_create && std::ssize(tags_) < options_.auto_create_limit) {
    return Error{ErrorCode::overloaded, "too many tags are being created at once; retry"};
  }
  return unknown_tag(name);
}

bool SegmentCache::knows(std::string_view name) const {
  const auto entry = tags_.find(name);
  return entry != tags_.end() && entry->second.confirmed();
}

Status SegmentCache::readiness() const {
  const auto has_ids = [](const Entry& entry) { return entry.second.buffer.available() > 0; };
  return listing_ || std::any_of(tags_.begin(), tags_.end(), has_ids) ? Status() : listing_;
}

bool SegmentCache::wants_refill(const Tag& tag) const {
  return !tag.waiters.empty() ||
         (options_.prefetch && !tag.is_strict && tag.buffer.wants_standby());
}

void SegmentCache::queue_refill(Entry& entry) {
  Tag& tag = entry.second;
  tag.phase = Phase::queued;
  // A retry yields too: its row may be locked, and would keep a worker for a whole second.
  (tag.waiters.empty() || tag.failures > 0 ? prefetches_ : urgent_).push_back(entry.first);
}

std::optional<Refill> SegmentCache::begin_refill(Time now) {
  while (may_have_refill()) {
    std::deque<std::string>& queue = urgent_.empty() ? prefetches_ : urgent_;
    const auto entry = tags_.find(queue.front());
    queue.pop_front();
    if (entry == tags_.end() || entry->second.phase != Phase::queued) continue;

    Tag& tag = entry->second;
    tag.phase = Phase::reserving;
    const bool may_create = options_.auto_create && !tag.confirmed() &&
                            !retired_.contains(entry->first) &&
                            std::ssize(tags_) <= options_.auto_create_limit;
    return Refill{.tag = entry->first,
                  .began = now,
                  .previous = tag.reservation,
                  .traffic = {now - tag.reserved_at, tag.asked, tag.waiters.demand()},
                  .arrivals = tag.waiters.arrivals(),
                  .may_create = may_create};
  }
  return std::nullopt;
}

void SegmentCache::finish_refill(const Refill& refill, const Result<Grant>& outcome, Time now) {
  const auto entry = tags_.find(refill.tag);
  check(entry != tags_.end() && entry->second.phase == Phase::reserving, "a refill ends once");
  Tag& tag = entry->second;
  tag.phase = Phase::idle;
  if (outcome.failed_with(ErrorCode::unknown_tag)) {
    evict(entry, outcome.error());
    return;
  }
  if (!outcome) {
    ++failed_reservations_;
    return rest(*entry, outcome.error(), now);
  }

  const auto& [range, row] = *outcome;
  const bool is_new_step = tag.reservation.step != row.step;
  // Only names that turn out not to exist count against the limit on lookups.
  if (!tag.confirmed()) lookups_.refund();
  confirm(*entry, now);
  apply(tag, row, refill.began);
  tag.failures = 0;
  tag.failure.reset();
  tag.reservation = {row.step, range.count, now - refill.began};
  // Waits for a step's first range say nothing against that step, and a strict tag always waits.
  if (!tag.waiters.empty() && !is_new_step && !tag.is_strict) {
    const Traffic traffic{now - tag.reserved_at, tag.asked, tag.waiters.demand()};
    tag.step_for_no_waits =
        std::max(tag.step_for_no_waits, step_for_no_waits(tag.reservation, traffic));
  }
  tag.reserved_at = refill.began;
  tag.asked -= refill.traffic.asked;
  if (range.count > 0) {
    reservations_.add(tag.reservation.latency);
    tag.row.max_id = std::max(tag.row.max_id, std::min(range.last(), int64_max - 1) + 1);
  }
  serve(tag, refill, range.up_to(highest_id(tag.row.options)));
  if (wants_refill(tag)) queue_refill(*entry);
}

void SegmentCache::serve(Tag& tag, const Refill& refill, const Range& range) {
  if (range.count > 0) tag.buffer.add(range);
  const std::int64_t demand = tag.waiters.demand();
  waiting_ -= tag.waiters.size();
  // A request that came after a strict refill began may have followed one that another node served
  // from a later range. So it waits for the next refill, and nothing is kept.
  tag.waiters.serve(tag.buffer, tag.is_strict ? refill.arrivals : int64_max);
  if (tag.is_strict) tag.buffer = {};
  waiting_ += tag.waiters.size();
  tally(tag, &Counts::issued, demand - tag.waiters.demand());
}

void SegmentCache::tally(Tag& tag, std::int64_t Counts::*counter, std::int64_t amount) {
  tag.counts.*counter += amount;
  counts_.*counter += amount;
}

// Listings and refills both bring rows, and either may be the older.
void SegmentCache::apply(Tag& tag, const TagRow& row, Time read) const {
  if (read < tag.row_read) return;
  tag.row_read = read;
  tag.row = {{}, row.max_id, row.step, row.options, row.updated};
  tag.is_strict = row.options.strict_order.value_or(options_.strict_order);
  if (tag.is_strict) tag.buffer = {};
  tag.buffer.discard_above(highest_id(row.options));
}

void SegmentCache::confirm(Entry& entry, Time seen) {
  Tag& tag = entry.second;
  if (!tag.confirmed()) by_name_.emplace(entry.first, &tag);
  tag.seen = std::max(tag.seen, seen);
}

void SegmentCache::rest(Entry& entry, const Error& failure, Time now) {
  Tag& tag = entry.second;
  tag.phase = Phase::resting;
  tag.failure = failure;
  if (!is_outage(failure)) {
    tag.rest_until = now + refusal_lifetime;
    fail_waiters(tag, failure);
  } else {
    tag.rest_until = now + std::min(longest_retry, first_retry * (1 << tag.failures));
    tag.failures = std::min(tag.failures + 1, 8);
    listing_wanted_ = true;  // Readiness follows the listing.
  }
  set_alarm(entry);
}

void SegmentCache::set_alarm(Entry& entry) {
  Tag& tag = entry.second;
  const Time due =
      std::min(tag.waiters.next_deadline(), tag.phase == Phase::resting ? tag.rest_until : never);
  if (due >= tag.alarm) return;
  tag.alarm = due;
  alarms_.emplace(due, entry.first);
}

void SegmentCache::ring_alarms(Time now) {
  while (next_alarm() <= now) {
    const auto alarm = alarms_.extract(alarms_.begin());
    const auto entry = tags_.find(alarm.mapped());
    if (entry == tags_.end() || entry->second.alarm != alarm.key()) continue;
    ring_alarm(*entry, now);
    const Tag& tag = entry->second;
    if (!tag.confirmed() && tag.waiters.empty() && tag.phase != Phase::reserving) {
      tags_.erase(entry);
    }
  }
}

void SegmentCache::ring_alarm(Entry& entry, Time now) {
  Tag& tag = entry.second;
  tag.alarm = never;
  if (tag.waiters.next_deadline() <= now) {
    const std::string cause =
        tag.failure ? tag.failure->detail : "the store is slow or does not answer; check it";
    fail_waiters(tag,
                 {ErrorCode::store_unavailable,
                  fmt::format("no IDs for tag {} arrived within {} ms: {}", in_quotes(entry.first),
                              options_.wait.count(), cause)},
                 now);
  }
  if (tag.phase == Phase::resting && tag.rest_until <= now) {
    tag.phase = Phase::idle;
    // After a refusal, only a caller makes us ask again.
    if (is_outage(*tag.failure)) queue_refill(entry);
  }
  set_alarm(entry);
}

void SegmentCache::fail_waiters(Tag& tag, const Error& error, Time due) {
  const std::int64_t before = tag.waiters.size();
  tag.waiters.fail(error, due);
  waiting_ -= before - tag.waiters.size();
  tally(tag, &Counts::errors, before - tag.waiters.size());
}

SegmentCache::Tags::iterator SegmentCache::evict(Tags::iterator entry, const Error& reason) {
  fail_waiters(entry->second, reason);
  if (options_.auto_create && entry->second.confirmed()) retired_.insert(entry->first);
  by_name_.erase(entry->first);
  return tags_.erase(entry);
}

Time SegmentCache::next_listing() const {
  return listed_ + (listing_wanted_ || !listing_ ? longest_retry : Duration(options_.refresh));
}

void SegmentCache::note_rows(std::span<const TagRow> rows, Time began) {
  for (const TagRow& row : rows) {
    const auto [entry, is_new] = tags_.try_emplace(row.name);
    if (!is_new && !entry->second.confirmed()) lookups_.refund();
    confirm(*entry, began);
    apply(entry->second, row, began);
  }
}

void SegmentCache::finish_listing(const Status& outcome, Time began) {
  listed_ = began;
  listing_ = outcome;
  listing_wanted_ = false;
  if (!outcome) return;

  for (auto entry = tags_.begin(); entry != tags_.end();) {
    Tag& tag = entry->second;
    const bool deleted = tag.confirmed() && tag.seen < began;
    // A tag stays until its refill is back, or a second one could be put in flight beside it.
    if (deleted && tag.phase != Phase::reserving) {
      entry = evict(entry, unknown_tag(entry->first));
    } else {
      ++entry;
    }
  }
}

}  // namespace leafd
