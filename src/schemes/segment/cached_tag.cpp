#include "schemes/segment/cached_tag.h"

#include "base/check.h"
#include "base/text.h"

namespace leafd {

bool DoubleBuffer::wants_standby() const {
  return ranges_.empty() || (ranges_.size() == 1 && used_ * 10 >= ranges_.front().count);
}

void DoubleBuffer::add(const Range& range) {
  check(range.first >= 0 && range.count > 0 && range.stride > 0, "a range holds IDs");
  check(range.count - 1 <= (int64_max - range.first) / range.stride, "a range fits 63 bits");
  ranges_.push_back(range);
  available_ += range.count;
}

void DoubleBuffer::discard_above(std::int64_t limit) {
  const auto fits = [limit](const Range& range) { return range.last() <= limit; };
  if (std::ranges::all_of(ranges_, fits)) return;
  for (const Range& rest : take(available_)) {
    if (rest.first <= limit) add(rest.up_to(limit));
  }
}

Ids DoubleBuffer::take(std::int64_t count) {
  check(count > 0 && count <= available_, "only reserved IDs are taken");
  available_ -= count;
  Ids ids;
  while (count > 0) {
    const Range& active = ranges_.front();
    const std::int64_t taken = std::min(count, active.count - used_);
    ids.push_back({active.first + used_ * active.stride, taken, active.stride});
    count -= taken;
    used_ += taken;
    if (used_ == active.count) {
      ranges_.erase(ranges_.begin());
      used_ = 0;
    }
  }
  return ids;
}

std::optional<Ids> CachedTag::try_draw(std::int64_t count) {
  // This request may overtake a waiter that needs more IDs than the buffer has. That waiter cannot
  // starve: its refill either brings all that it needs, or is set aside for it.
  if (buffer_.available() - set_aside_ < count) return std::nullopt;
  Ids ids = take(count);
  asked_ += count;
  if (phase_ == Phase::idle && wants_refill()) request_refill();
  return ids;
}

void CachedTag::draw(std::int64_t count, const Completion<Ids>& done, Time now) {
  if (std::optional<Ids> ids = try_draw(count)) return done(std::move(*ids));
  is_used_ = true;
  const bool is_full = all_.waiting >= all_.options.max_waiting;
  if (is_full || (phase_ == Phase::backing_off && is_refused())) {
    ++counts_.errors;
    return done(is_full ? too_many_waiting() : *failure_);
  }

  const bool is_first = queue_.empty();
  queue_.push({{count, ++counts_.waits}, now + all_.options.wait, done});
  asked_ += count;
  ++all_.waits;
  ++all_.waiting;
  // If a refill for a standby range is queued or paused, the first waiter makes it urgent.
  const bool was_deferred = phase_ == Phase::queued || phase_ == Phase::waiting_for_clock;
  if (phase_ == Phase::idle || (was_deferred && is_first)) request_refill();
}

bool CachedTag::preload() {
  is_used_ = true;
  if (has_ids() || is_strict_ || is_refused()) return true;
  if (phase_ == Phase::idle) request_refill();
  return false;
}

Ids CachedTag::take(std::int64_t count) {
  counts_.issued += count;
  all_.issued += count;
  issue_rate_.add(count, all_.second);
  return buffer_.take(count);
}

bool CachedTag::wants_refill() const {
  if (!queue_.empty()) return true;
  return all_.options.prefetch && !is_strict_ && (buffer_.wants_standby() || lacks_raised_step());
}

// An operator who raises the step expects the buffer to hold that many IDs.
bool CachedTag::lacks_raised_step() const {
  return is_step_raised_ && buffer_.available() < row_.step;
}

bool CachedTag::is_refused() const {
  return failure_ && !is_outage(*failure_);
}

void CachedTag::request_refill() {
  phase_ = Phase::queued;
  // Retries get low priority: if the row is locked, the attempt may block a worker for a second.
  const bool is_urgent = !queue_.empty() && backoff_.failures() == 0;
  refill_request_ = is_urgent ? Priority::urgent : Priority::background;
}

bool CachedTag::has_just_found_row_locked() const {
  return backoff_.failures() == 1 && failure_->code == ErrorCode::row_locked;
}

Traffic CachedTag::traffic(Time now) const {
  Traffic traffic{.elapsed = now - reserved_at_, .asked = asked_};
  for (const Queue::Waiter& waiter : queue_.waiters()) traffic.waiting += waiter.request.count;
  return traffic;
}

Refill CachedTag::begin_refill(const std::string& name, Time now) {
  phase_ = Phase::reserving;
  last_included_ = counts_.waits;
  return {.tag = name,
          .began = now,
          .previous = last_refill_,
          .traffic = traffic(now),
          .lifts = row_.lifts,
          .has_paused = has_waited_for_clock_};
}

std::int64_t CachedTag::include_waiters() {
  last_included_ = counts_.waits;
  return traffic(reserved_at_).waiting;
}

void CachedTag::finish_refill(const Refill& refill, const Grant& grant, Time now) {
  // If a listing has shown a lift since the range was reserved, it is dropped, as the buffer was.
  const bool is_outdated = row_.lifts > std::max(refill.lifts, grant.row.lifts);
  if (!is_outdated) note_row(grant.row, refill.began);
  phase_ = Phase::idle;
  const bool follows_failure = std::exchange(failure_, nullptr) != nullptr;
  backoff_.reset();
  has_waited_for_clock_ = grant.pause > 0s;
  if (has_waited_for_clock_) {
    phase_ = Phase::waiting_for_clock;
    resume_at_ = now + grant.pause;
    // A request that arrived during this refill need not wait for the pause to end, because it
    // accepts however many IDs the clock allows.
    if (refill.traffic.waiting == 0 && !queue_.empty()) request_refill();
    return;
  }
  note_reservation(refill, grant, follows_failure, now);
  const Range range = grant.range.up_to(highest_id(options()));
  if (range.count > 0 && !is_outdated) buffer_.add(range);
  serve_refill(grant);
  // A clock floor may give a raised step only in parts.
  const bool is_whole_step =
      !grant.row.is_floored && grant.row.step == std::min(row_.step, largest_step);
  if (is_whole_step || !lacks_raised_step()) is_step_raised_ = false;
  if (wants_refill()) request_refill();
}

void CachedTag::fail_refill(const Error& failure, Time now) {
  phase_ = Phase::backing_off;
  failure_ = std::make_unique<Error>(failure);
  resume_at_ = now + (is_outage(failure) ? backoff_.next_delay() : refusal_lifetime);
  if (!is_outage(failure)) fail_waiters(failure);
}

void CachedTag::note_reservation(const Refill& refill, const Grant& grant, bool follows_failure,
                                 Time now) {
  const Range& range = grant.range;
  const bool is_new_step = last_refill_.step != grant.row.step;
  last_refill_ = {grant.row.step, range.count, now - refill.began};
  // Waits suggest a larger step, with four exceptions: the first range of a new step, a strict
  // tag, which always waits, a range that the clock cut short, and the end of an outage.
  const bool is_cut_short = grant.row.is_floored && range.count < grant.row.step;
  if (!queue_.empty() && !is_new_step && !is_strict_ && !is_cut_short && !follows_failure)
    step_for_no_waits_ =
        std::max(step_for_no_waits_, step_for_no_waits(last_refill_, traffic(now)));
  reserved_at_ = refill.began;
  asked_ -= refill.traffic.asked;
  if (range.count > 0) row_.max_id = std::max(row_.max_id, saturating_sum(range.last(), 1));
}

void CachedTag::serve_refill(const Grant& grant) {
  // With strict order, a request that arrived after the reservation began must wait for the next
  // one. Another node may already have served an earlier request from a higher range.
  const std::int64_t last_arrival = is_strict_ ? last_included_ : int64_max;
  // With a clock floor, a large request may need several refills. The IDs that are collected for it
  // are set aside, so that smaller requests do not use them up.
  const bool comes_in_parts = grant.row.is_floored;
  serve_waiters(last_arrival, /*may_overtake=*/!comes_in_parts);
  const bool is_gathering =
      comes_in_parts && !queue_.empty() && queue_.waiters().front().request.arrival <= last_arrival;
  if (is_strict_ && !is_gathering) buffer_ = {};
  set_aside_ = is_gathering ? buffer_.available() : 0;
}

void CachedTag::serve_waiters(std::int64_t last_arrival, bool may_overtake) {
  const auto ids_for = [&](const Queue::Waiter& waiter) -> Queue::Outcome {
    const auto [count, arrival] = waiter.request;
    if (arrival > last_arrival || count > buffer_.available()) return std::nullopt;
    --all_.waiting;
    return take(count);
  };
  queue_.answer(ids_for, may_overtake);
}

void CachedTag::fail_waiters(const Error& error, Time due_by) {
  queue_.answer([&](const Queue::Waiter& waiter) -> Queue::Outcome {
    if (waiter.deadline > due_by) return std::nullopt;
    --all_.waiting;
    ++counts_.errors;
    return error;
  });
  if (std::exchange(set_aside_, 0) == 0) return;
  // With strict order, the IDs that were set aside are too old for requests that arrived later.
  if (is_strict_) buffer_ = {};
  serve_waiters(int64_max, /*may_overtake=*/true);
}

void CachedTag::note_row(const TagRow& row, Time read_at) {
  const bool had_ids = has_ids();
  const Row former = row_;
  const TagOptions former_options = options();
  if (row.lifts > row_.lifts) {
    buffer_ = {};
    row_.lifts = row.lifts;
  }
  // Listings and refills both bring rows, and they may arrive out of order.
  if (read_at >= row_read_at_) {
    row_read_at_ = read_at;
    row_ = {row.max_id, row.step, row.updated, row.lifts};
    options_ = row.options == TagOptions() ? nullptr : std::make_unique<TagOptions>(row.options);
    is_ambiguous_ = row.is_ambiguous;
    has_bad_row_ = !check_row(row);
    const bool was_strict = is_strict_;
    is_strict_ = row.options.strict_order.value_or(all_.options.strict_order);
    if (is_strict_ && !was_strict) buffer_ = {};
    buffer_.discard_above(highest_id(row.options));
  }
  set_aside_ = std::min(set_aside_, buffer_.available());
  if (row_.step > former.step && last_refill_.size > 0) is_step_raised_ = true;

  // These refills do not wait for a request, so that the buffer is there if an outage comes first.
  const bool has_lost_buffer = had_ids && !has_ids();
  const bool has_changed = row_.step != former.step || options() != former_options ||
                           row_.max_id != former.max_id || row_.lifts != former.lifts;
  const bool is_due = has_lost_buffer || (has_changed && (lacks_raised_step() || is_refused()));
  if (is_due && phase_ == Phase::idle && wants_refill()) request_refill();
}

Time CachedTag::next_alarm() const {
  const bool is_paused = phase_ == Phase::backing_off || phase_ == Phase::waiting_for_clock;
  return std::min(queue_.empty() ? never : queue_.waiters().front().deadline,
                  is_paused ? resume_at_ : never);
}

void CachedTag::on_alarm(const std::string& name, Time now) {
  if (!queue_.empty() && queue_.waiters().front().deadline <= now) {
    std::string cause = "the store is slow or does not answer; check it";
    if (has_waited_for_clock_ || set_aside_ > 0)
      cause = "its clock floor gives a million IDs a second, and none while max_id is ahead of it";
    if (failure_) cause = failure_->detail;
    fail_waiters({ErrorCode::store_unavailable, "no IDs for tag {} arrived within {} ms: {}",
                  in_quotes(name), all_.options.wait.count(), cause},
                 now);
  }
  if (resume_at_ > now) return;
  if (phase_ == Phase::waiting_for_clock) request_refill();
  if (phase_ != Phase::backing_off) return;
  phase_ = Phase::idle;
  // An outage is retried at once. After any other error, the next request triggers the retry.
  if (is_outage(*failure_)) request_refill();
}

TagVitals CachedTag::vitals() const {
  // A new step also resets the size of ranges, so a step below their present size would shrink
  // them.
  const bool needs_step =
      step_for_no_waits_ > std::max(row_.step, last_refill_.size) && !is_strict_;
  const std::int64_t highest = highest_id(options());
  const std::int64_t headroom = highest - std::max<std::int64_t>(row_.max_id, 1) + 1;
  const bool cannot_refill = has_bad_row_ || headroom <= 0 || (failure_ && !is_refused());
  return {.counts = counts_,
          .rate = issue_rate_.rate(all_.second),
          .buffered = buffer_.available(),
          .step = row_.step,
          .advised_step = needs_step && headroom > 0 ? step_for_no_waits_ : 0,
          .highest = highest,
          .headroom = std::max<std::int64_t>(headroom, 0),
          .is_strict = is_strict_,
          .is_in_use = issue_rate_.is_in_use(all_.second),
          .has_problem = failure_ || has_bad_row_,
          .would_refuse = cannot_refill && !has_ids()};
}

TagStatus CachedTag::status(const std::string& name) const {
  return {vitals(),
          {name, row_.max_id, row_.step, options(), row_.updated, {}, is_ambiguous_},
          buffer_.active(),
          buffer_.used(),
          buffer_.standby(),
          last_refill_.size,
          failure_ ? *failure_ : Status()};
}

}  // namespace leafd
