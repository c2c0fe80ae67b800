#pragma once

#include <atomic>
#include <set>
#include <unordered_map>

#include "base/health.h"
#include "base/wait_queue.h"
#include "base/worker.h"
#include "schemes/lock/rotation.h"
#include "schemes/scheme.h"

namespace leafd::lock {

struct Request {
  // One of the routes' verbs acquire, renew and release, or else abandon. That undoes a grant whose
  // caller hung up before the reply: it releases the lock, unless the owner has acquired it again.
  std::string action;
  std::string name;
  std::string owner;  // For acquire.
  std::string token;  // For the others.
  std::int64_t ttl_ms = 0;
  std::int64_t wait_ms = 0;
};

struct Hold {
  std::string token;
  std::int64_t fence = 0;
};

// For each name, text that changes with every grant, or empty text if the lock is free.
using Holders = std::vector<std::string>;

// The store that keeps the locks. Both functions must be called on `worker`. Their callbacks run
// there too, in the order of the calls, and never before the call has returned.
struct Store {
  Worker& worker;
  // Tries the request once, and may refuse it with lock_held or not_holder. If an acquire that may
  // wait is refused, the store reserves the next turn for this node, for a short time.
  std::function<void(const Request& request, Completion<Hold> done)> attempt;
  // Reads the holders of many locks in one call, which costs much less than an attempt on each.
  std::function<void(const std::vector<std::string>& names, Completion<Holders> done)> look;
  const Health& health;
};

// The scheme of locks with fencing numbers. Waiting requests are queued in one LockQueue per lock,
// and only the first request of a queue is retried. All queues share one polling budget, so that
// waiting cannot crowd out other calls to the store. See Scheme for ownership and threading.
class Service final : public Scheme {
 public:
  Service(Store store, std::int64_t most_waiting)
      : store_(std::move(store)), most_waiting_(most_waiting) {}
  // The worker's jobs refer to this service.
  ~Service() override { store_.worker.stop(); }

  SchemeStatus status() const override { return {true, grants_, store_.health.status()}; }
  Result<Command> parse_command(std::string_view verb, const std::string& name,
                                std::string_view query) override;

 private:
  struct Caller {
    Request request;
    bool has_given_up = false;
  };
  using Queue = WaitQueue<std::shared_ptr<Caller>, Hold>;
  // A queue exists only while it has waiters.
  struct LockQueue {
    Queue queue;
    bool is_asking = false;  // The first waiter's attempt is in flight, so it must stay queued.
    std::string holder;      // The holder at the last poll; cleared when this queue gets the lock.
  };

  // Starts a request, and returns a function that ends its wait early. Any thread may call either.
  std::function<void()> submit(const Request& request, Completion<Hold> done);
  Receipt to_receipt(const Request& request, const Hold& hold);

  // The rest runs on the worker.
  void on_first_answer(const Queue::Waiter& waiter, const Result<Hold>& answer);
  void schedule_poll();
  void poll();
  void end_waits(const std::function<Queue::Outcome(const Queue::Waiter&)>& outcome_for);
  void on_holders(const std::vector<std::string>& names, const Result<Holders>& holders);
  void ask_for_first(const std::string& name);
  void close_if_empty(const std::string& name);

  const Store store_;
  const std::int64_t most_waiting_;
  std::unordered_map<std::string, LockQueue> queues_;
  Time next_deadline_ = never;  // No waiter is overdue before this.
  Rotation all_names_;
  Rotation passed_over_;     // The queues that have seen their lock go to somebody else.
  bool is_polling_ = false;  // A poll is scheduled or under way.
  std::atomic<std::int64_t> grants_ = 0;
};

Error held_by_another(std::string_view name);

}  // namespace leafd::lock
