#pragma once

#include <map>
#include <set>

#include "schemes/serial/tables.h"

namespace leafd::serial {

// A key, or a counter, of one series. A format without series has the one series "".
using SeriesKey = std::pair<std::string, std::string>;
using SeriesPeriod = std::pair<std::string, std::int64_t>;

// What the database has of some of a name's keys, counters and series.
struct SeriesRows {
  std::map<SeriesKey, std::int64_t> serials{};
  std::map<SeriesPeriod, std::int64_t> counters{};  // The last number of each.
  // The loss after which each series was last resumed, as CounterRow::lost_in names it.
  std::map<std::string, std::int64_t> resumed_after{};
};

// A request for serials from several of a name's counters. It is met as a whole, or not at all. The
// conditions of an Order apply, with the name's total as its counter.
struct SeriesOrder {
  struct Draw {
    std::int64_t floor = 0;  // The number before the first, if the counter does not exist yet.
    std::int64_t count = 0;
  };
  struct NewKey {
    SeriesKey key;
    WideNumber place;  // Its counter says which of the numbers drawn the key gets, from 1.
  };

  const std::string& name;
  const Reading& basis;
  std::map<SeriesPeriod, Draw> draws{};
  // If one of these has got a serial since it was read, nothing is taken.
  std::vector<NewKey> new_keys{};
  std::set<SeriesKey> keys{};  // Those, and the known ones that callers have asked for.
  // Nothing is taken if the total has grown by more than this, which could overfill a counter.
  std::int64_t headroom = highest_counter;
};

// The counters and keys of the names that have a counter for each series and period. It is a part
// of Tables, and reaches only the server that gave their last reading.
class SeriesTables {
 public:
  virtual ~SeriesTables() = default;

  // Reads these keys and counters, and the series of the counters.
  virtual Result<SeriesRows> read(const std::string& name, const std::set<SeriesKey>& keys,
                                  const std::set<SeriesPeriod>& counters) = 0;
  // Reads all the counters and series of a name.
  virtual Result<SeriesRows> read_all(const std::string& name) = 0;

  // What is sure to survive a crash. The counters are there only if the order has advanced them,
  // and has no keys. Nothing may be served without the total.
  struct Taken : SeriesRows {
    std::optional<std::int64_t> total;
  };
  virtual Result<Taken> take(const SeriesOrder& order) = 0;

  // Writes the counters and the series of `rows`, and lowers none.
  virtual Status raise(const std::string& name, const SeriesRows& rows) = 0;
};

}  // namespace leafd::serial
