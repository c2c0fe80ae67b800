#include "segment/wait_queue.h"

namespace leafd {

void WaitQueue::push(std::int64_t count, Time deadline, DrawCompletion done) {
  waiters_.push_back({++arrivals_, count, deadline, std::move(done)});
  demand_ += count;
}

void WaitQueue::serve(DoubleBuffer& buffer, std::int64_t arrivals) {
  for (auto waiter = waiters_.begin(); waiter != waiters_.end() && buffer.available() > 0;) {
    const bool fits = waiter->arrival <= arrivals && waiter->count <= buffer.available();
    waiter = fits ? complete(waiter, buffer.take(waiter->count)) : std::next(waiter);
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
