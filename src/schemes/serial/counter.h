#pragma once

#include "guard/guard.h"
#include "schemes/serial/store.h"
#include "schemes/serial/tables.h"

namespace leafd::serial {

// What the counters of all names share.
struct CounterContext {
  TablesPointer tables;
  // Its part "serials" keeps a name from moving to another store unnoticed. An entry is a checksum
  // of `database`, a space and the fingerprint of the name's format.
  StatePointer state = std::make_shared<StateFile>();
  std::string database{};

  // Only a node that issues serials from the database has these two.
  guard::Guard* guard = nullptr;
  std::optional<guard::Gate> gate{};
  std::function<Time()> clock = Clock::now;
  std::function<std::int64_t()> unix_ms = leafd::unix_ms;
  // Whether Redis has a counter of this name. It is empty on a node that has no Redis.
  std::function<Result<bool>(const std::string& name)> is_on_redis{};
};

// Issues the serials of one name from the database. It refuses to do so after a loss of commits, or
// with a format or store other than the recorded one; docs/serials.md has the rules. A name on
// Redis has a counter too, which only records that store.
//
// Calls block, and only one thread at a time may use the counters of a context.
class SerialCounter {
 public:
  // `format` and `context` must outlive the counter.
  SerialCounter(std::string name, const Format& format, CounterContext& context);

  // Both fail if serials must not be issued. verify() also records the format, and tells the guard
  // of any loss that it notices. inspect() is for commands, and writes nothing.
  Status verify();
  Status inspect(const guard::Standing& standing, const guard::Mark& mark);

  // Fails if the name is on Redis, but the node remembers it from the database. It does no I/O.
  Status check_store() const;

  // The highest serial at the last reading, if there was one.
  std::optional<std::int64_t> last_read() const { return last_read_; }

  // Serves the requests with one commit.
  Result<Outcomes> draw(std::span<const Request> requests);

  // For `leafd serial resume`. `last_issued` is empty if nothing was lost. Returns the serial that
  // the next one will follow.
  Result<std::int64_t> resume(std::optional<std::int64_t> last_issued, const guard::Origin& origin);

 private:
  void remember_format(const std::string& fingerprint);
  Result<Reading> read(std::span<const std::string> keys);
  Result<Reading> read_verified(std::span<const std::string> keys);
  Result<CounterRow> row_to_store(const Reading& reading);
  Result<bool> check_for_loss(const Reading& reading, CounterRow due, const guard::Mark& mark);
  Status keep_mark(std::int64_t serial, const guard::Stamp& stamp);
  Status check_overlap(const CounterRow& due);
  Result<Outcomes> draw_from(const Reading& reading, std::span<const Request> requests,
                             std::span<const std::string> keys);
  Result<Outcomes> draw_keyed(std::span<const Request> requests, Order order,
                              std::span<const std::string> keys);
  Result<Outcomes> draw_counted(std::span<const Request> requests, Order order);

  const std::string name_;
  const Format& format_;
  const std::string fingerprint_;
  CounterContext& context_;
  Status overlap_;                   // For a name on Redis, the last answer of check_overlap().
  guard::StandingPointer standing_;  // As of the last reading.
  std::optional<std::int64_t> last_read_;
  // The last reading, which a busy name uses again for a moment, and when it was made. A draw that
  // fails discards it.
  std::optional<Reading> recent_;
  Time read_at_ = long_ago;
};

}  // namespace leafd::serial
