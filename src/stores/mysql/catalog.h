#pragma once

#include <mutex>

#include "stores/mysql/session.h"

namespace leafd::mysql {

// The table that holds the counters: leaf_alloc, or a stub table.
struct CounterTable {
  std::string name;
  std::string tag_column;
  std::string counter_column;
  std::string setting;  // The setting that names the table, for error messages.
  bool is_stub = false;
};

// When each table was created, in Unix seconds. A time is -1 if the table is missing, or is hidden
// because the database user has no grant on it.
struct CreationTimes {
  std::int64_t counters = -1;
  std::int64_t options = -1;
  std::int64_t stamps = -1;

  bool operator==(const CreationTimes&) const = default;
};

// A table is not used within this time of its creation. Creation times have a resolution of one
// second, so after a little longer than that, a table that replaces it is sure to have a different
// time. A time far in the future means that the clock was set back, and is no reason to wait.
inline constexpr std::int64_t settling_us = 1'200'000;

// The server's clock and the tables' creation times. They are cheap enough to read with every query
// for tags and every reservation, and they reveal a table that has been created again.
struct Glance {
  std::int64_t unix_us = 0;  // The server's clock.
  CreationTimes created;
};

// Which of the optional tables and columns exist and are usable by the database user.
struct Layout {
  CreationTimes created;
  std::int64_t highest_counter = int64_max;  // The highest value that the counter column can hold.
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
    "cannot notice a restore; run `leafd init-db` and grant SELECT, INSERT and UPDATE on it";

// Caches the Layout of one database. The store instances of all threads share ownership of one
// catalog. Thread-safe.
class Catalog {
 public:
  explicit Catalog(CounterTable table) : table_(std::move(table)) {}

  const CounterTable& table() const { return table_; }

  // The statement that reads a Glance, and the function that parses its result.
  std::string glance_statement() const;
  static Glance to_glance(const Rows& rows);

  // Returns the result of the last successful survey(). It is out of date once the creation
  // times have changed.
  Layout layout() const;
  // Reads the layout from the server, and caches it. Fails if the counter table is missing. It also
  // fails while an optional table that existed earlier is missing, because a dump that is being
  // loaded may have dropped that table for a moment.
  Result<Layout> survey(Session& session);

 private:
  Status check_nothing_lost(const Layout& layout, const MysqlUrl& url) const;

  const CounterTable table_;
  mutable std::mutex mutex_;
  Layout layout_;
};

// Fails with bad_schema if `table` is missing but another table may hold the counters, judging by
// its name or its columns. Creating `table` next to that one would restart every tag.
Status check_no_lookalike(Session& session, const CounterTable& table);

// Returns a query for the Unix second at which a table was created. It has no row if there is no
// such table.
std::string select_creation_time(std::string_view table);

}  // namespace leafd::mysql
