#pragma once

#include <atomic>

#include "base/health.h"
#include "base/worker.h"
#include "schemes/scheme.h"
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

// The scheme of dated serial numbers. Nothing is buffered: every request goes to the store.
class Service final : public Scheme {
 public:
  Service(Options options, Store store) : options_(std::move(options)), store_(std::move(store)) {}
  // The worker's jobs refer to this service. Any other scheme on that worker ends with it.
  ~Service() override { store_.worker.stop(); }

  SchemeStatus status() const override { return {true, issued_, store_.health.status()}; }
  void draw(std::string_view name, std::int64_t count, const Completion<Ids>& done) override;
  IdWriter writer_for(std::string_view name) override {
    return std::bind_front(&Format::append, &format_of(name));
  }

 private:
  struct Request {
    std::string name;
    std::int64_t count;
    Time deadline;
    Completion<Ids> done;
  };

  // Any name is served, in the usual format unless it has its own.
  const Format& format_of(std::string_view name) const;
  void ask(const Request& request);

  const Options options_;
  const Store store_;
  std::atomic<std::int64_t> issued_ = 0;
};

}  // namespace leafd::serial
