#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "guard/records.h"
#include "schemes/serial/stored_format.h"

namespace leafd::serial {

inline constexpr std::int64_t no_loss = -1;
// The loss of a name that has left Redis, until its last serial from there is recorded.
inline constexpr std::int64_t left_in_redis = int64_max;

// What the database records about one name.
struct CounterRow {
  std::string format;  // The fingerprint of the format with which the name is used.
  // The highest serial so far. For a name with many counters, it is their total; see
  // Format::is_total().
  std::int64_t last = 0;
  // The latest period from which serials may have been lost. For a name with many counters, it is a
  // number for the loss, and only the series that have been resumed after that one are served.
  std::int64_t lost_in = no_loss;

  // These two are only for a name with many counters.
  std::int64_t carried_over = 0;  // Its highest serial from when it had one counter.
  std::int64_t missing = 0;  // Serials that are known to be lost, and that no resumption has named.

  bool operator==(const CounterRow&) const = default;
};

// A name's format, as any node can read it.
struct StoredFormat {
  std::string fingerprint;
  std::optional<std::string> adjustments;  // There are none until a node has given them.
  bool is_used = false;                    // The name is bound to it.

  std::optional<Format> format() const {
    return adjustments ? parse_stored_format(fingerprint, *adjustments) : std::nullopt;
  }
};

using StoredFormats = std::map<std::string, StoredFormat>;  // By name.

// A key, or a counter, of one series. A format without series has the one series "".
using SeriesKey = std::pair<std::string, std::string>;
using SeriesPeriod = std::pair<std::string, std::int64_t>;
using Keys = std::set<SeriesKey>;
using SerialsByKey = std::map<SeriesKey, std::int64_t>;

struct Reading {
  std::optional<CounterRow> counter;
  bool is_unused = false;  // There is a counter, but it is not yet bound to its format.
  SerialsByKey serials;    // Those of the keys that were asked for and are known.
  guard::Stamp stamp;      // It is read before the counter.
  guard::Answer answer;
  std::int64_t unix_ms = 0;  // The database's clock.

  CounterRow row() const { return counter.value_or(CounterRow()); }
};

// What the database has of some of a name's keys, counters and series.
struct SeriesRows {
  SerialsByKey serials{};
  std::map<SeriesPeriod, std::int64_t> counters{};  // The last number of each.
  // The loss after which each series was last resumed, as CounterRow::lost_in names it.
  std::map<std::string, std::int64_t> resumed_after{};
  // The name's CounterRow::last, or as much of it as includes these serials.
  std::optional<std::int64_t> last{};

  bool is_stopped(const std::string& series, std::int64_t loss) const {
    return loss != no_loss && (!resumed_after.contains(series) || resumed_after.at(series) != loss);
  }
};

// A request for serials from a name's counters. It is met as a whole, or not at all. Nothing is
// taken if the name's `last` is now lower than in `basis` or than its stored stamp, or if a loss
// has been recorded or the tables have been replaced since that reading.
//
// A name with one counter has one draw at most, under SeriesPeriod(), which counts in whole
// serials.
struct Order {
  struct Draw {
    std::int64_t floor = 0;  // The number before the first, if the counter has not got that far.
    std::int64_t count = 0;
  };
  struct NewKey {
    SeriesKey key;
    WideNumber place;  // Its counter says which of the numbers drawn the key gets, from 1.
  };

  const std::string& name;
  const Reading& basis;
  bool has_many_counters = false;
  std::map<SeriesPeriod, Draw> draws{};
  // If one of these has got a serial since it was read, nothing is taken.
  std::vector<NewKey> new_keys{};
  Keys keys{};  // Those, and the known ones that callers have asked for.
  // Nothing is taken if others have drawn more than this meanwhile, which could overfill a counter.
  std::int64_t headroom = highest_counter;
};

// Some of the keyed serials of a name. Their list is in order of series, and then of number.
struct Selection {
  using Span = std::pair<std::int64_t, std::int64_t>;  // The lowest number and the highest.

  std::string name;
  std::optional<std::string> series;  // Without one, it is all of them.
  std::string key{};
  std::vector<Span> numbers{{0, int64_max}};
};

struct ListPosition {
  std::string series{};
  std::int64_t serial = 0;

  bool operator==(const ListPosition&) const = default;
};

struct Entry {
  ListPosition position;
  std::string key;
  std::int64_t unix_ms = 0;
};

// The tables of serials in an SQL database. Calls block for a bounded time, and only one thread at
// a time may use an instance. Writes go to the server that gave the last reading, or else fail.
// Each raises the name's stamp in its own transaction. After an error, a write may or may not have
// been committed.
class Tables {
 public:
  virtual ~Tables() = default;

  virtual Result<Reading> read(const std::string& name, const Keys& keys) = 0;

  virtual Result<StoredFormats> read_formats() = 0;
  virtual Status write_adjustments(const std::string& name, const std::string& adjustments) = 0;

  // Writes the counter, unless it has changed since `basis` in more than its last serial, or was
  // unused then and is not now. The last serial is never lowered. If the name gets many
  // counters, its last serial is carried over. Also writes the stamp, if any.
  virtual Status amend(const std::string& name, const Reading& basis, const CounterRow& counter,
                       const std::optional<guard::Stamp>& stamp) = 0;

  // Writes the counter as amend() does, and binds the name to its format, so that it is used from
  // then on. It binds nothing if another name is used with a fingerprint that is not `harmless`.
  // Calls take turns.
  virtual Status bind(const std::string& name, const Reading& basis, const CounterRow& counter,
                      std::span<const std::string> harmless) = 0;

  // Meets the order with a single commit, and returns what is sure to survive a crash. That is the
  // serials that its keys then have, or if it has no keys, the counters that it has advanced.
  // The result's `last` is the mark to keep before they are served. If it is empty, serve nothing.
  virtual Result<SeriesRows> take(const Order& order) = 0;

  // Returns the selected serials from `first` on. It takes time in proportion to `offset`, which is
  // the number of them to leave out.
  virtual Result<std::vector<Entry>> list(const Selection& selection, const ListPosition& first,
                                          std::int64_t offset, std::int64_t limit) = 0;

  // These two are for a name with many counters, and reach only the server of the last reading. The
  // first reads these keys and counters, and the series of the counters; or with no counters, all
  // counters and series. The second writes counters and series, and lowers none.
  virtual Result<SeriesRows> read_series(const std::string& name, const Keys& keys,
                                         const std::set<SeriesPeriod>& counters) = 0;
  virtual Status raise_series(const std::string& name, const SeriesRows& rows) = 0;
};

using TablesPointer = std::unique_ptr<Tables>;

}  // namespace leafd::serial
