#pragma once

#include "load/histogram.h"
#include "load/results.h"

namespace leafd::load {

// Adds to the count of a cause. Beyond a few causes, new ones count as "other".
void add_cause(Causes& causes, const std::string& cause, std::int64_t count = 1);

// The figures of a run for each node, or for each tag.
class Breakdown {
 public:
  static constexpr std::size_t most_rows = 20;

  // `cause` is empty for a success. A request of the warm-up has no latency.
  void note(const std::string& name, std::optional<double> ms, const std::string& cause);
  // Those with the most errors come first, and then the slowest. If there are too many, the last
  // row adds up the rest.
  std::vector<Share> rows() const;

 private:
  struct Tally {
    Share share;
    Histogram latencies;

    Share with_latencies() const;
  };

  std::map<std::string, Tally> tallies_;
};

}  // namespace leafd::load
