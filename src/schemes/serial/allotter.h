#pragma once

#include "base/health.h"
#include "base/range.h"
#include "base/worker.h"
#include "schemes/serial/format.h"

namespace leafd::serial {

// The store's answer to a request for serials.
struct Allotment {
  // If this is positive, no serials were taken, and the request should be retried after this time.
  Duration wait{};
  enum class Cause { full, clock_behind, restart } cause = Cause::full;
  // The serials start in `period` with the counter `used` + 1, and may continue in later periods.
  std::int64_t period = 0;
  std::int64_t used = 0;
};

// The store that keeps the counters. Its backend owns the worker and the health.
struct Store {
  Worker& worker;
  // Takes `count` serials. It must be called on the worker, and answers there.
  std::function<void(const std::string& name, const Format& format, std::int64_t count,
                     Completion<Allotment> done)>
      take;
  const Health& health;
};

// Draws the serials that Redis keeps. A request that must wait for the next second is sent again
// then. Thread-safe.
class Allotter {
 public:
  // `options` must outlive it.
  Allotter(const Options& options, Store store) : options_(options), store_(std::move(store)) {}
  // The worker's jobs refer to this object. Any other scheme on that worker ends with it.
  ~Allotter() { store_.worker.stop(); }

  Status health() const { return store_.health.status(); }
  void draw(std::string_view name, std::int64_t count, const Completion<Ids>& done);

 private:
  struct Request {
    std::string name;
    std::int64_t count;
    Time deadline;
    Completion<Ids> done;
  };

  void ask(const Request& request);

  const Options& options_;
  const Store store_;
};

}  // namespace leafd::serial
