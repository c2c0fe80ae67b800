#pragma once

#include <atomic>
#include <list>
#include <unordered_map>

#include "base/error.h"
#include "base/worker.h"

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

// Makes one attempt where the locks are. Its refusals are lock_held and not_holder. It is called on
// the service's worker, and answers there, but never at once.
using Store = std::function<void(const Request& request, Completion<Hold> done)>;

// Fenced locks. Requests that wait stand in a line per name, and only its first asks the store.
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
    std::atomic<Time> deadline;
  };

  struct Line {
    std::list<std::shared_ptr<Caller>> waiters;
    bool is_asking = false;  // For its first waiter, who must stay until the answer comes.
  };

  // These run on the worker.
  void on_first_answer(const std::shared_ptr<Caller>& caller, const Result<Hold>& answer);
  void tend(const std::string& name);
  void ask_for_first(Line& line);
  void finish(const Caller& caller, const Result<Hold>& outcome);

  const Store store_;
  Worker& worker_;
  std::unordered_map<std::string, Line> lines_;
  std::atomic<std::int64_t> grants_ = 0;
};

Error held_by_another(std::string_view name);

}  // namespace leafd::lock
