#pragma once

#include <atomic>

#include "base/id_source.h"
#include "base/worker.h"
#include "serial/format.h"

namespace leafd::serial {

struct Allotment {
  // If positive, nothing was taken: the serials need a period that is this long in coming.
  Duration wait{};
  bool is_clock_behind = false;
  // The serials follow the first `used` of this period.
  std::int64_t period = 0;
  std::int64_t used = 0;
};

// Where the counters are. It is called on the service's worker, and answers there.
class CounterStore {
 public:
  virtual ~CounterStore() = default;
  virtual void take(const std::string& name, const Format& format, std::int64_t count,
                    Completion<Allotment> done) = 0;
};

// Dated serial numbers. Nothing is buffered: every request goes to the store.
class Service final : public IdSource {
 public:
  // The worker must stop before this ends.
  Service(Options options, CounterStore& store, Worker& worker)
      : options_(std::move(options)), store_(store), worker_(worker) {}

  // Any name is served, in the usual format unless it has its own.
  const Format& format_of(std::string_view name) const;
  bool knows(std::string_view /*name*/) const override { return true; }

  std::optional<Ids> try_draw(std::string_view /*name*/, std::int64_t /*count*/) override {
    return std::nullopt;
  }
  void draw(std::string_view name, std::int64_t count, DrawCompletion done) override;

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
  CounterStore& store_;
  Worker& worker_;
  std::atomic<std::int64_t> issued_ = 0;
};

}  // namespace leafd::serial
