#pragma once

#include <atomic>

#include "base/id_source.h"
#include "base/worker.h"
#include "serial/format.h"

namespace leafd::serial {

struct Allotment {
  // If positive, nothing was taken, and nothing can be for this long.
  Duration wait{};
  enum class Cause { full, clock_behind, restart } cause = Cause::full;
  // The serials follow the first `used` of this period.
  std::int64_t period = 0;
  std::int64_t used = 0;
};

// Takes `count` serials from where the counters are. It is called on the service's worker, and
// answers there.
using Store = std::function<void(const std::string& name, const Format& format, std::int64_t count,
                                 Completion<Allotment> done)>;

// Dated serial numbers. Nothing is buffered: every request goes to the store.
class Service {
 public:
  // The worker must stop before this ends.
  Service(Options options, Store store, Worker& worker)
      : options_(std::move(options)), store_(std::move(store)), worker_(worker) {}

  // Any name is served, in the usual format unless it has its own.
  const Format& format_of(std::string_view name) const;

  // From any thread.
  void draw(std::string_view name, std::int64_t count, DrawCompletion done);

  std::int64_t issued() const { return issued_; }

 private:
  struct Request {
    std::string name;
    std::int64_t count;
    Time deadline;
    DrawCompletion done;
  };

  void ask(const Request& request);

  const Options options_;
  const Store store_;
  Worker& worker_;
  std::atomic<std::int64_t> issued_ = 0;
};

}  // namespace leafd::serial
