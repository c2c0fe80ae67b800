#pragma once

#include <atomic>
#include <list>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/worker.h"
#include "lock/rotation.h"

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

// Where the locks are. Both functions are called on the service's worker. They answer there, in the
// order of the calls, but never at once.
struct Store {
  // Makes one attempt. Its refusals are lock_held and not_holder. A refused acquire that may wait
  // claims the next turn for this node, for a short time.
  std::function<void(const Request& request, Completion<Hold> done)> attempt;
  // Reads many locks in one call, at a small part of the cost of an attempt on each.
  std::function<void(const std::vector<std::string>& names, Completion<Holders> done)> look;
};

// Fenced locks. Requests that wait stand in a line per name, and only its first asks the store.
// All lines share one polling budget, so that waiting cannot crowd out other calls to the store.
class Service {
 public:
  // The worker must stop before this ends.
  Service(Store store, Worker& worker) : store_(std::move(store)), worker_(worker) {}

  // From any thread. It returns a function, for any thread too, that cuts the request's wait short.
  std::function<void()> submit(const Request& request, Completion<Hold> done);

  std::int64_t grants() const { return grants_; }

 private:
  struct Caller {
    Request request;
    Completion<Hold> done;
    Time deadline;
    std::list<std::shared_ptr<Caller>>::iterator place;  // In its line, while it waits.
  };

  // A line exists only while it has waiters.
  struct Line {
    std::list<std::shared_ptr<Caller>> waiters;
    bool is_asking = false;  // For its first waiter, who must stay until the answer comes.
    std::string holder;      // As of the last look, if there was one since this line's last grant.
  };

  // These run on the worker.
  void on_first_answer(const std::shared_ptr<Caller>& caller, const Result<Hold>& answer);
  void join_line(const std::shared_ptr<Caller>& caller);
  void cut_short(Caller& caller);
  void schedule_poll();
  void poll();
  void end_overdue_waits();
  void on_look(const std::vector<std::string>& names, const Result<Holders>& holders);
  void ask_for_first(const std::string& name);
  void leave_line(Caller& caller, const Result<Hold>& outcome);
  void finish(const Caller& caller, const Result<Hold>& outcome);

  const Store store_;
  Worker& worker_;
  std::unordered_map<std::string, Line> lines_;
  std::set<std::pair<Time, Caller*>> deadlines_;  // Of all who stand in a line.
  Rotation all_names_;
  Rotation passed_over_;     // The lines that have seen their lock go to somebody else.
  bool is_polling_ = false;  // A poll is scheduled or under way.
  std::atomic<std::int64_t> grants_ = 0;
};

Error held_by_another(std::string_view name);

}  // namespace leafd::lock
