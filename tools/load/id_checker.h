#pragma once

#include <map>

#include "load/expectation.h"
#include "load/id_set.h"
#include "load/results.h"

namespace leafd::load {

// The last ID that one connection received from each counter, for checking that IDs rise. A counter
// is identified by its IdSet.
using LastIds = std::unordered_map<const IdSet*, std::string>;

// Checks every ID for duplicates and order, and writes what it finds to `results`, which must
// outlive it.
class IdChecker {
 public:
  explicit IdChecker(Results& results) : results_(results) {}

  // Returns false if `lines` are not the IDs that were asked for. `tag` names them in warnings.
  bool check(const Expectation& expected, std::string_view tag, std::string_view lines,
             LastIds& last_ids);

 private:
  struct Counter {
    IdSet seen;
    std::map<std::string, std::string> serial_by_key;
  };

  bool is_retry(Counter& counter, const std::string& key, std::string_view serial,
                std::string_view tag);

  Results& results_;
  // All servers share these, because different nodes must not issue the same ID.
  std::unordered_map<std::string, Counter> counters_;
};

}  // namespace leafd::load
