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
constexpr std::size_t most_refills_per_commit = 250;

}  // namespace

std::optional<Ids> SegmentCache::try_draw(std::string_view name, std::int64_t count) {
  const auto entry = tags_.find(name);
  if (entry == tags_.end()) return std::nullopt;
  Tag& tag = entry->second;
  // This may pass a waiter that wants more than there is. It cannot starve that waiter, whose
  // refill either brings all that it needs or is set aside for it.
  if (tag.buffer.available() - tag.set_aside < count) return std::nullopt;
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
  // The first waiter makes a refill urgent that was only for a standby range.
  const bool was_deferred = tag.phase == Phase::queued || tag.phase == Phase::pausing;
  if (tag.phase == Phase::idle || (was_deferred && is_first)) queue_refill(**entry);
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
  // Retries get low priority: if the row is locked, the attempt may block a worker for a second.
  (tag.waiters.empty() || tag.failures > 0 ? prefetches_ : urgent_).push_back(entry.first);
}

std::vector<Refill> SegmentCache::begin_refills(Time now) {
  std::vector<Refill> refills;
  std::deque<std::string>* queue = &urgent_;
  while (refills.size() < most_refills_per_commit) {
    // Waiting callers do not share a commit with standby ranges, which would only delay it.
    if (queue->empty() && refills.empty()) queue = &prefetches_;
    if (queue->empty()) break;
    const auto entry = tags_.find(queue->front());
    if (entry == tags_.end() || entry->second.phase != Phase::queued) {
      queue->pop_front();
      continue;
    }
    Tag& tag = entry->second;
    // Only a tag that goes alone may wait for its row, which is its fair turn among busy nodes.
    const bool goes_alone = tag.failures == 1 && tag.failure->code == ErrorCode::row_locked;
    if (goes_alone && !refills.empty()) break;

    queue->pop_front();
    tag.phase = Phase::reserving;
    const bool may_create = options_.auto_create && !tag.confirmed() &&
                            !retired_.contains(entry->first) &&
                            std::ssize(tags_) <= options_.auto_create_limit;
    refills.push_back({.tag = entry->first,
                       .began = now,
                       .previous = tag.reservation,
                       .traffic = {now - tag.reserved_at, tag.asked, tag.waiters.demand()},
                       .arrivals = tag.waiters.arrivals(),
                       .may_create = may_create,
                       .has_paused = tag.has_paused});
    if (goes_alone) break;
  }
  return refills;
}

void SegmentCache::finish_refill(const Refill& refill, const Result<Grant>& outcome, Time now) {
  const auto entry = tags_.find(refill.tag);
  check(entry != tags_.end() && entry->second.phase == Phase::reserving, "a refill ends once");
  Tag& tag = entry->second;
  if (outcome.failed_with(ErrorCode::unknown_tag)) {
    evict(entry, outcome.error());
    return;
  }
  if (!outcome) {
    ++failed_reservations_;
    return rest(*entry, outcome.error(), now);
  }

  // Only names that turn out not to exist count against the limit on lookups.
  if (!tag.confirmed()) lookups_.refund();
  confirm(*entry, now);
  apply(*entry, outcome->row, refill.began);
  tag.phase = Phase::idle;
  tag.failures = 0;
  tag.failure.reset();
  tag.has_paused = outcome->pause > 0s;
  if (tag.has_paused) {
    // A caller who came meanwhile takes whatever the clock has, and need not sit out the pause.
    if (refill.traffic.waiting == 0 && !tag.waiters.empty()) return queue_refill(*entry);
    tag.phase = Phase::pausing;
    tag.rest_until = now + outcome->pause;
    return set_alarm(*entry);
  }
  note_reservation(tag, refill, *outcome, now);
  serve_refill(tag, refill, *outcome);
  if (wants_refill(tag)) queue_refill(*entry);
}

void SegmentCache::note_reservation(Tag& tag, const Refill& refill, const Grant& grant, Time now) {
  const Range& range = grant.range;
  const bool is_new_step = tag.reservation.step != grant.row.step;
  tag.reservation = {grant.row.step, range.count, now - refill.began};
  // Waits for a step's first range say nothing against that step. A strict tag always waits, and a
  // range that the clock cut short would have been no longer with another step.
  const bool is_cut_short = grant.row.is_floored && range.count < grant.row.step;
  if (!tag.waiters.empty() && !is_new_step && !tag.is_strict && !is_cut_short) {
    const Traffic traffic{now - tag.reserved_at, tag.asked, tag.waiters.demand()};
    tag.step_for_no_waits =
        std::max(tag.step_for_no_waits, step_for_no_waits(tag.reservation, traffic));
  }
  tag.reserved_at = refill.began;
  tag.asked -= refill.traffic.asked;
  if (range.count > 0) {
    reservations_.add(tag.reservation.latency);
    tag.row.max_id = std::max(tag.row.max_id, saturating_sum(range.last(), 1));
  }
}

void SegmentCache::serve_refill(Tag& tag, const Refill& refill, const Grant& grant) {
  const Range range = grant.range.up_to(highest_id(tag.row.options));
  // A range that was on its way while a loss was noticed is as doubtful as the buffer was.
  if (range.count > 0 && grant.row.losses == tag.row.losses) tag.buffer.add(range);
  // A request that came after a strict refill began may have followed one that another node served
  // from a later range. So it waits for the next refill, and nothing is kept for it.
  const std::int64_t arrivals = tag.is_strict ? refill.arrivals : tag.waiters.arrivals();
  // The clock gives a large request its IDs in parts, which smaller requests must not use up.
  const bool comes_in_parts = grant.row.is_floored;
  serve(tag, arrivals, /*may_pass=*/!comes_in_parts);
  const bool is_gathering = comes_in_parts && tag.waiters.first_arrival() <= arrivals;
  if (tag.is_strict && !is_gathering) tag.buffer = {};
  tag.set_aside = is_gathering ? tag.buffer.available() : 0;
}

void SegmentCache::serve(Tag& tag, std::int64_t arrivals, bool may_pass) {
  const std::int64_t demand = tag.waiters.demand();
  waiting_ -= tag.waiters.size();
  tag.waiters.serve(tag.buffer, arrivals, may_pass);
  waiting_ += tag.waiters.size();
  tally(tag, &Counts::issued, demand - tag.waiters.demand());
}

void SegmentCache::tally(Tag& tag, std::int64_t Counts::*counter, std::int64_t amount) {
  tag.counts.*counter += amount;
  counts_.*counter += amount;
}

// Listings and refills both bring rows, and either may be the older.
void SegmentCache::apply(Entry& entry, const TagRow& row, Time read) {
  Tag& tag = entry.second;
  const std::int64_t losses = std::max(tag.row.losses, row.losses);
  const bool was_strict = tag.is_strict;
  const bool had_ids = tag.buffer.available() > 0;
  if (losses > tag.row.losses) tag.buffer = {};
  if (read >= tag.row_read) {
    tag.row_read = read;
    tag.row = {{}, row.max_id, row.step, row.options, row.updated, {}, row.is_ambiguous};
    tag.is_strict = row.options.strict_order.value_or(options_.strict_order);
    if (tag.is_strict && !was_strict) tag.buffer = {};
    tag.buffer.discard_above(highest_id(row.options));
  }
  tag.row.losses = losses;
  tag.set_aside = std::min(tag.set_aside, tag.buffer.available());
  // A tag that was in use gets its cover for an outage back without waiting for a caller.
  if (had_ids && tag.buffer.available() == 0 && tag.phase == Phase::idle && wants_refill(tag))
    queue_refill(entry);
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
  const bool is_at_rest = tag.phase == Phase::resting || tag.phase == Phase::pausing;
  const Time due = std::min(tag.waiters.next_deadline(), is_at_rest ? tag.rest_until : never);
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
    std::string cause = "the store is slow or does not answer; check it";
    if (tag.has_paused || tag.set_aside > 0)
      cause = "its clock floor gives a million IDs a second, and none while max_id is ahead of it";
    if (tag.failure) cause = tag.failure->detail;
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
  if (tag.phase == Phase::pausing && tag.rest_until <= now) queue_refill(entry);
  set_alarm(entry);
}

void SegmentCache::fail_waiters(Tag& tag, const Error& error, Time due) {
  const std::int64_t before = tag.waiters.size();
  tag.waiters.fail(error, due);
  waiting_ -= before - tag.waiters.size();
  tally(tag, &Counts::errors, before - tag.waiters.size());
  if (std::exchange(tag.set_aside, 0) == 0) return;
  // On a strict tag, what was gathered is too old for the requests that came later.
  if (tag.is_strict) tag.buffer = {};
  serve(tag, int64_max, /*may_pass=*/true);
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
    apply(*entry, row, began);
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
