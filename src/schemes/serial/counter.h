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

  // Only a node that can issue serials from the database has these two.
  guard::Guard* guard = nullptr;
  std::optional<guard::Gate> gate{};
  std::function<Time()> clock = Clock::now;
  std::function<std::int64_t()> unix_ms = leafd::unix_ms;
  // Whether Redis has a counter of this name. It is empty on a node that has no Redis.
  std::function<Result<bool>(const std::string& name)> is_on_redis{};
};

// What `leafd serial resume` was told.
struct Resumption {
  std::optional<std::string> series{};
  std::vector<std::string> last_issued{};  // It is empty if nothing was lost.
  std::int64_t written_off = 0;            // Lost serials that no caller has received.
};

// One counter, as the commands show it.
struct SeriesLine {
  std::string series;
  std::string last;
  bool is_stopped = false;  // It waits for `leafd serial resume`, although other series do not.
};

// The names that a node has seen in a database.
std::vector<std::string> remembered_from_database(const StateFile& state);

// Issues the serials of one name from the database. It refuses to do so after a loss of commits, or
// with a format or store other than the recorded one; docs/serials.md has the rules. A name on
// Redis has a counter too, which only records that store. For a name with a counter for each series
// and period, the guard stamps and marks the total of them all.
//
// Calls block, and only one thread at a time may use the counters of a context.
class SerialCounter {
 public:
  // `context` must outlive the counter. A format that is not the node's own has come from the
  // database, and never replaces a newer one there.
  SerialCounter(std::string name, const Format& format, CounterContext& context,
                bool is_own_format = true);

  // Both fail if serials must not be issued. verify() also records the format, and tells the guard
  // of any loss that it notices. inspect() is for commands, and writes nothing.
  Status verify();
  Status inspect(const guard::Standing& standing, const guard::Mark& mark);

  // Fails if the database has another format for the name, or one that overlaps it. It writes
  // nothing.
  Status check_format();

  // These two do no I/O. The first fails if the name is on Redis, but the node remembers it from
  // the database. The second fails if some series were stopped at the last reading.
  Status check_store() const;
  Status check_series() const;

  // The highest serial at the last reading, if there was one. With many counters it is only a
  // number in their form.
  std::optional<std::int64_t> last_read() const;

  // Serves the requests with one commit. draw.cpp has this.
  Result<Outcomes> draw(std::span<const Request> requests);

  // For `leafd serial resume`, which lets the name go on after a loss or a move from Redis. It
  // returns what to tell the operator. resume.cpp has these.
  Result<std::string> resume(const Resumption& told, const guard::Origin& origin);
  // For a name with many counters, the latest of each series, and the earlier ones that can still
  // be drawn from.
  Result<std::vector<SeriesLine>> describe();

 private:
  void remember_format(const std::string& fingerprint);
  Result<Reading> read(const Keys& keys);
  Result<Reading> read_verified(const Keys& keys, bool will_issue = false);
  Result<std::optional<Reading>> read_checked();  // It is empty for a name on Redis.
  Result<CounterRow> row_to_store(const Reading& reading);
  Result<bool> check_for_loss(const Reading& reading, CounterRow due, const guard::Mark& mark);
  Status keep_mark(std::int64_t serial, const guard::Stamp& stamp);
  Status check_overlap(const CounterRow& due);
  Result<std::vector<std::string>> harmless_formats();
  Status bind(const Reading& reading, const CounterRow& due);
  Result<Outcomes> draw_from(const Reading& reading, std::span<const Request> requests);

  Result<Reading> read_for_resuming(bool is_nothing_lost);
  Result<bool> comes_from_redis(const Reading& reading);
  Result<std::vector<std::int64_t>> parse_last_issued(const Resumption& told,
                                                      const Reading& reading);
  Result<Reading> bind_for_resuming(const Resumption& told, const Reading& reading);
  Result<std::string> resume_one(const Resumption& told, const guard::Origin& origin);
  Result<std::string> resume_many(const Resumption& told, const Reading& reading,
                                  const guard::Origin& origin);
  Result<std::int64_t> raise_counters(const Reading& reading, const std::string& series,
                                      std::span<const std::int64_t> serials);

  const std::string name_;
  const Format given_format_;
  const bool is_own_format_;
  // The given format, in the form in which the last reading found the name to be stored.
  Format format_;
  std::string fingerprint_;
  CounterContext& context_;
  Status overlap_;                      // For a name on Redis, the last answer of check_overlap().
  guard::StandingPointer standing_;     // As of the last reading.
  std::optional<CounterRow> last_row_;  // As of the last reading that was verified.
  // The last reading, which a busy name uses again for a moment, and when it was made. A draw that
  // fails discards it.
  std::optional<Reading> recent_;
  Time read_at_ = long_ago;
};

Error keeps_changing();

}  // namespace leafd::serial
