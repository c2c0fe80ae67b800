#pragma once

#include <list>
#include <optional>

#include "base/clock.h"
#include "base/error.h"

namespace leafd {

// A queue of requests that wait for an answer without blocking a thread, oldest first. Its owner
// decides when to answer each, and must enforce the deadlines. It is not thread-safe.
template <typename Request, typename Answer>
class WaitQueue {
 public:
  struct Waiter {
    Request request;
    Time deadline;
    Completion<Answer> done;
  };
  // The owner's answer to one waiter, or nothing if it should keep waiting.
  using Outcome = std::optional<Result<Answer>>;

  void push(Waiter waiter) { waiters_.push_back(std::move(waiter)); }
  const std::list<Waiter>& waiters() const { return waiters_; }
  bool empty() const { return waiters_.empty(); }

  // Calls `outcome_for` on each waiter in order, and answers and removes those that get an outcome.
  // It stops at the first waiter that gets none, unless `may_overtake` is set.
  template <typename OutcomeFor>
  void answer(OutcomeFor outcome_for, bool may_overtake = false) {
    for (auto waiter = waiters_.begin(); waiter != waiters_.end();) {
      Outcome outcome = outcome_for(std::as_const(*waiter));
      if (!outcome && !may_overtake) return;
      if (outcome) waiter->done(std::move(*outcome));
      waiter = outcome ? waiters_.erase(waiter) : std::next(waiter);
    }
  }

 private:
  std::list<Waiter> waiters_;  // Unlike a deque, it costs an idle tag no memory.
};

// How long a request may wait, and how many may wait at once. Each scheme counts its own.
struct WaitLimits {
  std::chrono::milliseconds longest{2000};
  std::int64_t most_waiting = 20'000;
};

inline Error too_many_waiting() {
  return {ErrorCode::overloaded,
          "too many requests are waiting; retry, or raise segment.max_waiting"};
}

}  // namespace leafd
