#include "schemes/serial/batcher.h"

namespace leafd::serial {
namespace {

// This also keeps a statement below SQLite's limit of 500 terms in a UNION.
constexpr std::size_t most_requests_per_commit = 256;

}  // namespace

void SerialBatcher::draw(std::string_view name, Request request, const Completion<Issued>& done) {
  const Time now = Clock::now();
  const std::lock_guard lock(mutex_);
  if (waiting_ >= wait_.most_waiting) return done(too_many_waiting());
  NameQueue& own = queues_[std::string(name)];
  request.ticket = ++last_ticket_;
  own.queue.push({std::move(request), now + wait_.longest, done});
  ++waiting_;
  deadlines_.run_by(now + wait_.longest);
  draws_.run_by(std::max(now, own.next_attempt));
}

Time SerialBatcher::serve_next_names() {
  std::unique_lock lock(mutex_);
  std::vector<Batch> batches;
  const Time now = Clock::now();
  auto next = queues_.upper_bound(last_name_);
  for (auto left = queues_.size(); left > 0 && batches.size() < store_.most_batches(); --left) {
    if (next == queues_.end()) next = queues_.begin();
    const auto& [name, own] = *next++;
    if (own.next_attempt > now) continue;
    Batch& batch = batches.emplace_back(Batch{last_name_ = name, catalog_.format_of(name)});
    for (const Queue::Waiter& waiter : own.queue.waiters()) {
      if (batch.requests.size() == most_requests_per_commit) break;
      batch.requests.push_back(waiter.request);
    }
    batch.outcomes.resize(batch.requests.size());
  }

  lock.unlock();
  if (!batches.empty()) store_.draw(batches);
  lock.lock();

  for (const Batch& batch : batches) answer(batch);
  Time due = never;
  for (const auto& [name, own] : queues_) due = std::min(due, own.next_attempt);
  return std::max(due, Clock::now());
}

// Some of the requests may have reached their deadlines meanwhile, and have left the queue.
void SerialBatcher::answer(const Batch& batch) {
  const std::vector<Request>& sent = batch.requests;
  NameQueue& own = queues_[batch.name];
  const std::int64_t waited = waiting_;
  const auto outcome_for = [&](const Queue::Waiter& waiter) -> Queue::Outcome {
    const auto place = std::ranges::lower_bound(sent, waiter.request.ticket, {}, &Request::ticket);
    if (place == sent.end()) return std::nullopt;
    const std::optional<Result<Ids>>& outcome = batch.outcomes.at(place - sent.begin());
    if (!outcome) return std::nullopt;
    --waiting_;
    return *outcome ? Result(Issued{**outcome, batch.format}) : outcome->error();
  };
  own.queue.answer(outcome_for, /*may_overtake=*/true);

  own.delay = batch.delay;
  if (waiting_ < waited) own.backoff.reset();
  own.next_attempt = waiting_ < waited ? long_ago : Clock::now() + own.backoff.next_delay();
  if (own.queue.empty()) queues_.erase(batch.name);
}

Time SerialBatcher::end_overdue_waits() {
  const Time now = Clock::now();
  const Error timeout{ErrorCode::store_unavailable, "the store gave no serial within {} ms; retry",
                      wait_.longest.count()};
  const std::lock_guard lock(mutex_);
  Time next = never;
  for (auto& entry : queues_) {
    NameQueue& own = entry.second;
    own.queue.answer([&](const Queue::Waiter& waiter) -> Queue::Outcome {
      if (waiter.deadline > now) return std::nullopt;
      --waiting_;
      return own.delay.value_or(timeout);
    });
    if (!own.queue.empty()) next = std::min(next, own.queue.waiters().front().deadline);
  }
  std::erase_if(queues_, [](const auto& entry) { return entry.second.queue.empty(); });
  return next;
}

}  // namespace leafd::serial
