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

enum class Action {
  acquire,
  renew,
  release,
  // For a grant that nobody came to hear of. It releases, unless the owner has acquired again.
  abandon,
};

struct Request {
  Action action = Action::acquire;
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

// Where the locks are. Both functions must be called on the worker. They answer there, in the
// order of the calls, but never at once.
struct Store {
  Worker& worker;
  // Makes one attempt. Its refusals are lock_held and not_holder. A refused acquire that may wait
  // claims the next turn for this node, for a short time.
  std::function<void(const Request& request, Completion<Hold> done)> attempt;
  // Reads many locks in one call, at a small part of the cost of an attempt on each.
  std::function<void(const std::vector<std::string>& names, Completion<Holders> done)> look;
  const Health& health;
};

// The scheme of fenced locks. Requests that wait stand in a line per name, and only the first of a
// line asks the store. All lines share one polling budget, so that waiting cannot crowd out other
// calls to the store.
class Service final : public Scheme {
 public:
  Service(Store store, std::int64_t most_waiting)
      : store_(std::move(store)), most_waiting_(most_waiting) {}
  // The worker's jobs refer to this service. Any other scheme on that worker ends with it.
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
  // A line exists only while it has waiters.
  struct Line {
    Queue queue;
    bool is_asking = false;  // For its first waiter, who must stay until the answer comes.
    std::string holder;      // As of the last look, if there was one since this line's last grant.
  };

  // From any thread. It returns a function, also for any thread, that cuts the request's wait
  // short.
  std::function<void()> submit(const Request& request, Completion<Hold> done);
  Receipt to_receipt(const Request& request, const Hold& hold);

  // The rest runs on the worker.
  void on_first_answer(const Queue::Waiter& waiter, const Result<Hold>& answer);
  void schedule_poll();
  void poll();
  void end_waits(const std::function<Queue::Outcome(const Queue::Waiter&)>& outcome_for);
  void on_look(const std::vector<std::string>& names, const Result<Holders>& holders);
  void ask_for_first(const std::string& name);
  void close_if_empty(const std::string& name);

  const Store store_;
  const std::int64_t most_waiting_;
  std::unordered_map<std::string, Line> lines_;
  Time next_deadline_ = never;  // No waiter is overdue before this.
  Rotation all_names_;
  Rotation passed_over_;     // The lines that have seen their lock go to somebody else.
  bool is_polling_ = false;  // A poll is scheduled or under way.
  std::atomic<std::int64_t> grants_ = 0;
};

Error held_by_another(std::string_view name);

}  // namespace leafd::lock
