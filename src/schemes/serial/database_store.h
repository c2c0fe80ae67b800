#pragma once

#include "base/worker.h"
#include "schemes/serial/counter.h"
#include "schemes/serial/usage.h"

namespace leafd::serial {

// The serials of the SQL database, with a SerialCounter for each name. It verifies a counter that
// nobody draws from every `options.refresh`. That includes the names on Redis that have a format,
// and those that the node remembers from the database.
class DatabaseStore final : public Store {
 public:
  // It verifies every counter once. `thread` must be the one that calls draw(), and must outlive
  // the store, as `options` and `usages` must.
  DatabaseStore(const Options& options, CounterContext context, Usages& usages, Worker& thread);

  void draw(std::span<Batch> batches) override;
  Status health() const override { return health_.status(); }

  // Fails if the name was refused when it was last verified. Any thread may call this.
  Status access(std::string_view name) const;

 private:
  struct Watched {
    Watched(const std::string& name, const Format& format, CounterContext& context);

    SerialCounter counter;
    Health access;
    Time next_verification = long_ago;
  };

  Time verify_next();
  void note(const std::string& name, const Status& outcome);

  const Options& options_;
  Usages& usages_;
  CounterContext context_;
  std::map<std::string, Watched, std::less<>> counters_;  // No name is added after the start.
  Health health_{"serials from the database are down", "serials from the database are up again"};
  Task verifier_;
};

}  // namespace leafd::serial
