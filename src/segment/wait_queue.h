#pragma once

#include <functional>
#include <list>

#include "base/clock.h"
#include "base/error.h"
#include "segment/double_buffer.h"

namespace leafd {

// Receives the outcome of a draw, exactly once. It may run on any thread and under the cache's
// lock, so it must only hand the outcome over.
using DrawCompletion = std::function<void(Result<Ids>)>;

// The requests that wait for one tag's refill, oldest first. Not thread-safe.
class WaitQueue {
 public:
  // Deadlines must not fall from one call to the next.
  void push(std::int64_t count, Time deadline, DrawCompletion done);

  // How many requests have ever joined.
  std::int64_t arrivals() const { return arrivals_; }

  // Serves, in order, every request that the buffer can fill whole, among the first `arrivals`.
  void serve(DoubleBuffer& buffer, std::int64_t arrivals);

  // Fails the requests whose deadline is at or before `due`.
  void fail(const Error& error, Time due = never);

  bool empty() const { return waiters_.empty(); }
  std::int64_t size() const { return std::ssize(waiters_); }
  std::int64_t demand() const { return demand_; }
  Time next_deadline() const { return empty() ? never : waiters_.front().deadline; }

 private:
  struct Waiter {
    std::int64_t arrival;
    std::int64_t count;
    Time deadline;
    DrawCompletion done;
  };
  using Position = std::list<Waiter>::iterator;

  Position complete(Position waiter, Result<Ids> outcome);

  std::list<Waiter> waiters_;  // Unlike a deque, it costs an idle tag no memory.
  std::int64_t demand_ = 0;    // The IDs that all waiters want together.
  std::int64_t arrivals_ = 0;
};

}  // namespace leafd
