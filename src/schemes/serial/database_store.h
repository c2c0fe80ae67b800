#pragma once

#include "base/worker.h"
#include "schemes/serial/catalog.h"
#include "schemes/serial/counter.h"

namespace leafd::serial {

// The serials of the SQL database, with a SerialCounter for each name. It alone changes the
// catalog. It gives the database the formats of the node's settings, and takes from it those of
// other nodes.
//
// It verifies a counter that nobody draws from every `options.refresh`. That includes the names on
// Redis that have a format, and those that the node remembers from the database.
class DatabaseStore final : public Store {
 public:
  // It verifies every counter once. `thread` must be the one that calls all that is not const, and
  // must outlive the store, as `options` and `catalog` must.
  DatabaseStore(const Options& options, Catalog& catalog, CounterContext context, Worker& thread);

  void draw(std::span<Batch> batches) override;
  Status health() const override { return health_.status(); }

  bool shares_formats() const { return context_.guard != nullptr; }
  bool has_names() const { return has_names_; }  // Whether it serves any.

  // Whether these are the formats that it has from the settings.
  bool has_formats(const Formats& formats) const;
  // Fails unless the database allows those that are new.
  Status check_formats(const Formats& formats);
  void set_formats(const Formats& formats);

 private:
  struct Watched {
    Watched(const std::string& name, Catalog::Entry own, CounterContext& context);

    const Catalog::Entry entry;
    SerialCounter counter;
    Time next_verification = long_ago;
    bool is_published = false;  // The database has had the format's adjustments from this node.
  };

  void watch(const std::string& name, const Format& format, Catalog::Source source);
  void serve(Batch& batch);
  bool find_format(Batch& batch);
  bool may_have_stored_formats() const;
  void take_stored_formats();
  void verify(const std::string& name);
  Time verify_next();
  void note(const std::string& name, const Status& outcome);

  const Options& options_;
  Catalog& catalog_;
  CounterContext context_;
  std::map<std::string, Watched, std::less<>> counters_;
  std::atomic<bool> has_names_ = false;
  Time formats_read_at_ = long_ago;
  Status formats_read_;
  Health health_{"serials from the database are down", "serials from the database are up again"};
  Task verifier_;
};

// The error for a name that has no format, on a node without Redis.
Error unknown_serial(std::string_view name, const Catalog& catalog);

}  // namespace leafd::serial
