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
  struct Stores {
    StorePointer redis;  // Null if the node has no Redis.
    CounterContext context;
    TablesPointer listings;
  };

  // `timer` must outlive the service. It reads from the database once before it returns.
  Service(Options options, Stores stores, Worker& timer);

  // It is healthy while one of its stores is.
  SchemeStatus status() const override;
  std::vector<std::string> counter_names() const override;
  std::optional<CounterStatus> counter(std::string_view name) const override;
  Status check_key(std::string_view name) const override;
  void draw(const Draw& request, const Completion<Ids>& done) override;
  IdWriter writer_for(std::string_view name) override {
    return std::bind_front(&Format::append, &options_.format_of(name));
  }
  // The only command is `list`.
  Result<Command> parse_command(std::string_view verb, const std::string& name,
                                std::string_view query) override;

 private:
  Result<Request> read_request(const Draw& request, const Format& format) const;

  const Options options_;
  std::atomic<std::int64_t> issued_ = 0;
  Usages usages_;

  Worker database_thread_;
  DatabaseStore database_;
  SerialBatcher database_batcher_;

  Worker redis_thread_;
  const StorePointer redis_;
  std::optional<SerialBatcher> redis_batcher_;

  Lister lister_;
};

}  // namespace leafd::serial
