#pragma once

#include <list>
#include <optional>

#include "base/clock.h"
#include "base/error.h"

namespace leafd {

// Requests that wait for an answer without holding a thread, oldest first. The owner decides when
// each is answered, and sees to the deadlines. Not thread-safe.
template <typename Request, typename Answer>
class WaitQueue {
 public:
  struct Waiter {
    Request request;
    Time deadline;
    Completion<Answer> done;
  };
  // What the owner has for one waiter. Nothing means that it goes on waiting.
  using Outcome = std::optional<Result<Answer>>;

  void push(Waiter waiter) { waiters_.push_back(std::move(waiter)); }
  const std::list<Waiter>& waiters() const { return waiters_; }
  bool empty() const { return waiters_.empty(); }

  // Asks `outcome_for` about each waiter in turn, and answers those that it has an outcome for. It
  // stops at the first one that has none, unless later waiters `may_overtake` that one.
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
