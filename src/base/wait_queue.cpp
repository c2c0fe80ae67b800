#include "base/wait_queue.h"

namespace leafd {

void WaitQueue::push(std::int64_t count, Time deadline, DrawCompletion done) {
  waiters_.push_back({++arrivals_, count, deadline, std::move(done)});
  demand_ += count;
}

void WaitQueue::serve_in_turn(
    const std::function<std::optional<Result<Ids>>(std::int64_t)>& outcome_for) {
  while (!empty()) {
    std::optional<Result<Ids>> outcome = outcome_for(waiters_.front().count);
    if (!outcome) return;
    complete(waiters_.begin(), std::move(*outcome));
  }
}

void WaitQueue::fail(const Error& error, Time due) {
  while (!empty() && next_deadline() <= due) complete(waiters_.begin(), error);
}

WaitQueue::Position WaitQueue::complete(Position waiter, Result<Ids> outcome) {
  demand_ -= waiter->count;
  waiter->done(std::move(outcome));
  return waiters_.erase(waiter);
}

}  // namespace leafd
