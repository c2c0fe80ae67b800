#pragma once

#include "base/range.h"
#include "schemes/serial/format.h"
#include "schemes/serial/ledger.h"
#include "schemes/serial/marks.h"

namespace leafd::serial {

// What all books of a node share.
struct Desk {
  LedgerPointer ledger;
  Marks marks;
  // Whether Redis has a counter of this name. It is false on a node that has no Redis.
  std::function<Result<bool>(const std::string& name)> is_on_redis;
};

// The serials of one name in the ledger. It refuses to issue them after a loss of commits, or with
// a format or store other than the recorded one; docs/serials.md has the rules. A name on Redis has
// a book too, which only records that store.
//
// Calls block, and only one thread at a time may use the books of a desk.
class Book {
 public:
  struct Request {
    std::int64_t count = 1;
    std::string key;  // Empty unless the format is keyed.
  };
  // The answer to each request, or nothing if it should be tried again.
  using Outcomes = std::vector<std::optional<Result<Ids>>>;

  // `format` and `desk` must outlive the book.
  Book(std::string name, const Format& format, Desk& desk);

  // Both fail if serials must not be issued. verify() also records the format, and any loss that it
  // notices. inspect() writes nothing.
  Status verify();
  Status inspect();

  // Fails if the name is on Redis, but the node remembers it from the database. It does no I/O.
  Status check_mark() const;

  // Serves the requests with one commit.
  Result<Outcomes> draw(std::span<const Request> requests);

  // For `leafd serial resume`. `last_issued` is empty if nothing was lost. Returns the serial that
  // the next one will follow.
  Result<std::int64_t> resume(std::optional<std::int64_t> last_issued);

 private:
  Result<Reading> read_verified(std::span<const std::string> keys);
  Result<Counter> due_counter(const Reading& reading);
  Status judge(const Counter& counter, const Reading& reading) const;
  Error loss_error(const Counter& counter) const;
  Error moved_error(const std::string& recorded) const;
  std::int64_t current_period(const Reading& reading, std::int64_t last) const;
  Result<Outcomes> draw_from(const Reading& reading, std::span<const Request> requests,
                             std::span<const std::string> keys);
  Result<Outcomes> draw_keyed(std::span<const Request> requests, Order order,
                              std::span<const std::string> keys);
  Result<Outcomes> draw_counted(std::span<const Request> requests, Order order);

  const std::string name_;
  const Format& format_;
  const std::string fingerprint_;
  Desk& desk_;
  Time next_takeover_ = long_ago;
  // The last reading, while the draws since have all gone as it foretold, and when it was made.
  std::optional<Reading> recent_;
  Time read_at_ = long_ago;
};

// Text that names a format's store, and differs for formats whose serials are stored differently.
std::string fingerprint_of(const Format& format);
inline constexpr std::string_view redis_fingerprint = "store=redis";

}  // namespace leafd::serial
