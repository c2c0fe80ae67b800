#pragma once

#include <map>

#include "base/clock.h"
#include "schemes/segment/clock_floor.h"

namespace leafd::test {

// The ways in which a database forgets.
enum class Rewind {
  reload,             // A dump is loaded into new tables.
  promotion,          // A replica takes over.
  proxied_promotion,  // The same, behind a proxy that keeps the connections.
  failback,           // The primary before the last takes over again.
  snapshot,           // The server comes back from a copy of its disk, or from a crash.
  rows_alone,         // Old counters are written into the table as it is.
  deletion,           // A deleted tag is added again.
};

// Counters, stamps and a clock in memory, which behave as MySQL's do. Tests change them at will.
struct FakeDatabase {
  struct Table {
    Origin origin = 1;
    std::int64_t incarnation = 1;

    bool operator==(const Table&) const = default;
  };

  struct StoredStamp {
    Table table;
    Stamp stamp;
  };

  // What a backup holds.
  struct Contents {
    std::map<std::string, TagRow> rows;
    std::map<std::string, StoredStamp> stamps;
  };

  std::optional<TagRow> row(const std::string& tag) const;
  Stamp stamp(const std::string& tag) const;

  // As the calls of RangeStore. `read` is the table that the caller read last.
  std::optional<Range> reserve(const Claim& claim);
  void lift(const Lift& lift, const Table& read);
  void write_stamp(const std::string& tag, const Table& read);

  // For any kind but a deletion, which is a mere change of `contents`.
  void rewind(Rewind kind, const Contents& backup);
  void pass(Duration time);

  Contents contents;
  Table table;
  std::int64_t restarts = 0;  // Each breaks all connections.
  std::int64_t unix_us = floor_epoch_us + 24h / 1us;
  Duration settles_in{};
  Origin former_primary = 1;
  Origin newest_origin = 1;
};

}  // namespace leafd::test
