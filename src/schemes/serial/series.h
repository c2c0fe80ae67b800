#pragma once

#include "schemes/serial/series_tables.h"
#include "schemes/serial/store.h"

// Works on a name that has a counter for each series and period. Its row in leaf_serial counts the
// serials of all of them, and that total is what the guard stamps and marks.
namespace leafd::serial {

// One such name, as a reading has shown it.
struct SeriesName {
  const std::string& name;
  const Format& format;
  const Reading& reading;
  SeriesTables& tables;

  CounterRow row() const { return reading.counter.value_or(CounterRow()); }
  // The number before a counter's first one.
  std::int64_t floor_of(std::int64_t period) const;
  bool is_stopped(const std::string& series, const SeriesRows& rows) const;
};

// Serves the requests with one commit.
Result<Drawn> draw_series(const SeriesName& counters, std::span<const Request> requests);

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

// Returns the latest counter of each series, and the earlier ones that can still be drawn from.
Result<std::vector<SeriesLine>> describe_series(const SeriesName& counters);

// Raises the counters to the `serials` of one series, and returns by how much.
Result<std::int64_t> raise_series(const SeriesName& counters, const std::string& series,
                                  std::span<const std::int64_t> serials);

}  // namespace leafd::serial
