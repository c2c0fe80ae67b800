#pragma once

#include <list>

#include "base/clock.h"
#include "base/id_source.h"

namespace leafd {

// The requests that wait for the IDs of one tag or scheme, oldest first. Not thread-safe.
class WaitQueue {
 public:
  // Deadlines must not fall from one call to the next.
  void push(std::int64_t count, Time deadline, DrawCompletion done);

  // How many requests have ever joined.
  std::int64_t arrivals() const { return arrivals_; }

  // The place of the oldest request among those arrivals.
  std::int64_t first_arrival() const { return empty() ? int64_max : waiters_.front().arrival; }

  // Serves, in order, every request that the buffer can fill whole, among the first `arrivals`.
  // Unless smaller requests `may_pass` one that does not fit, it stops there.
  template <typename Buffer>
  void serve(Buffer& buffer, std::int64_t arrivals, bool may_pass) {
    for (auto waiter = waiters_.begin(); waiter != waiters_.end() && buffer.available() > 0;) {
      const bool fits = waiter->arrival <= arrivals && waiter->count <= buffer.available();
      if (!fits && !may_pass) return;
      waiter = fits ? complete(waiter, buffer.take(waiter->count)) : std::next(waiter);
    }
  }

  // Gives each request in turn the outcome for its count, and stops at the first that has none yet.
  void serve_in_turn(const std::function<std::optional<Result<Ids>>(std::int64_t)>& outcome_for);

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
