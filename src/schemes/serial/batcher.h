#pragma once

#include "base/backoff.h"
#include "base/worker.h"
#include "schemes/serial/catalog.h"
#include "schemes/serial/store.h"

namespace leafd::serial {

// Serials, and the format under which they were drawn.
struct Issued {
  Ids ids;
  FormatPointer format;
};

// Takes requests for serials to one store. Those for a name queue while a commit is under way, and
// all share the next one. It retries a request until its deadline. Thread-safe.
class SerialBatcher {
 public:
  // It calls the store on `thread`. All its arguments must outlive it.
  SerialBatcher(const WaitLimits& wait, const Catalog& catalog, Store& store, Worker& thread,
                Worker& timer)
      : wait_(wait),
        catalog_(catalog),
        store_(store),
        deadlines_(timer, [this] { return end_overdue_waits(); }),
        draws_(thread, [this] { return serve_next_names(); }) {}

  void draw(std::string_view name, Request request, const Completion<Issued>& done);

 private:
  using Queue = WaitQueue<Request, Issued>;

  // It exists only while requests wait for its name.
  struct NameQueue {
    Queue queue;
    Backoff backoff{100ms};
    Time next_attempt = long_ago;
    std::optional<Error> delay;  // Why the last attempt left requests waiting.
  };

  // Each of these is one run of a Task, and returns the time of the next.
  Time serve_next_names();
  Time end_overdue_waits();

  void answer(const Batch& batch);

  const WaitLimits& wait_;
  const Catalog& catalog_;
  Store& store_;

  std::mutex mutex_;  // Guards the next group.
  std::map<std::string, NameQueue> queues_;
  std::string last_name_;  // Names take turns.
  std::int64_t waiting_ = 0;
  std::int64_t last_ticket_ = 0;

  Task deadlines_;
  Task draws_;
};

}  // namespace leafd::serial
