#pragma once

#include <mutex>

#include "stores/mysql/session.h"

namespace leafd::mysql {

// The table that holds the counters: leaf_alloc, or a stub table.
struct CounterTable {
  std::string name;
  std::string tag_column;
  std::string counter_column;
  std::string setting;  // The one that names it.
  bool is_stub = false;
};

// When each table was created, in Unix seconds. It is -1 for one that is missing or hidden.
struct CreationTimes {
  std::int64_t counters = -1;
  std::int64_t options = -1;
  std::int64_t stamps = -1;

  bool operator==(const CreationTimes&) const = default;
};

// What is cheap enough to ask with every round trip.
struct Glance {
  std::int64_t unix_us = 0;  // The server's clock.
  CreationTimes created;
};

// What the user can do with the tables.
struct Layout {
  CreationTimes created;
  std::int64_t highest_counter = int64_max;
  bool has_update_time = false;
  bool has_options = false;
  bool has_protection_options = false;  // The columns clock_floor and safety_gap.
  bool has_stamps = false;

  bool operator==(const Layout&) const = default;
};

inline constexpr const char* no_options_advice =
    "leaf_tag_option is missing or hidden, so no tag has an id_limit or another option of its own; "
    "if one should, run `leafd init-db` and grant SELECT on it";
inline constexpr const char* no_stamps_advice =
    "leaf_alloc_stamp is missing or not writable, so a node that has lost its state directory "
    "cannot "
    "notice a restore; run `leafd init-db` and grant SELECT, INSERT and UPDATE on it";

// Knows which of the optional tables and columns a database has. All sessions of one store share
// it. Thread-safe.
class Catalog {
 public:
  explicit Catalog(CounterTable table) : table_(std::move(table)) {}

  const CounterTable& table() const { return table_; }

  std::string glance_statement() const;
  static Glance to_glance(const Rows& rows);

  // As of the last survey that succeeded. It holds for as long as the creation times do.
  Layout layout() const;
  // Fails if the counters are missing. It also fails while an optional table that it has seen is
  // gone, since a dump that is being loaded has only dropped that for a moment.
  Result<Layout> survey(Session& session);

 private:
  Status check_nothing_lost(const Layout& layout, const MysqlUrl& url) const;

  const CounterTable table_;
  mutable std::mutex mutex_;
  Layout layout_;
};

// Fails with bad_schema if `table` is missing and another one may hold the counters. To create
// `table` beside that one would start every tag again.
Status check_no_lookalike(Session& session, const CounterTable& table);

}  // namespace leafd::mysql
