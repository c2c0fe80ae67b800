#pragma once

#include <atomic>

#include "schemes/scheme.h"
#include "schemes/serial/batcher.h"
#include "schemes/serial/database_store.h"
#include "schemes/serial/lister.h"

namespace leafd::serial {

// The scheme of dated serial numbers. Nothing is buffered: every request goes to the store that its
// format names, which is Redis or the database.
class Service final : public Scheme {
 public:
  // `redis` is null if the node has no Redis. `timer` must outlive the service. If it has formats,
  // it reads from the database before it returns.
  Service(const Options& options, StorePointer redis, CounterContext context,
          TablesPointer listings, Worker& timer);

  // It is healthy while one of its stores is.
  SchemeStatus status() const override;
  std::vector<std::string> counter_names() const override;
  std::optional<CounterStatus> counter(std::string_view name) const override;
  Status check_key(std::string_view name) const override;
  void draw(const Draw& draw, const Completion<Ids>& done) override;
  // The only command is `list`.
  Result<Command> parse_command(std::string_view verb, const std::string& name,
                                std::string_view query) override;

  // For a reload, on one thread at a time. Both block. The first fails if the new formats could
  // repeat a text, and changes nothing.
  Status check_formats(const Formats& formats);
  void set_formats(const Formats& formats);

 private:
  // Whether the database may have a format for a name that has none here.
  bool must_look_up(const std::optional<Catalog::Entry>& entry, const Request& request) const;
  void note_outcome(const std::string& name, std::int64_t count, const Result<Issued>& outcome);
  void list(const PageQuery& page, const Completion<Receipt>& done);

  const Options options_;  // Its formats are those of the start. The catalog has the present ones.
  Catalog catalog_;
  std::atomic<std::int64_t> issued_ = 0;

  // The order matters: the database's thread hands requests on to the lister.
  std::optional<Lister> lister_;

  Worker database_thread_;
  DatabaseStore database_;
  SerialBatcher database_batcher_;

  Worker redis_thread_;
  const StorePointer redis_;
  std::optional<SerialBatcher> redis_batcher_;
};

}  // namespace leafd::serial
