#pragma once

#include "stores/sql/hosts.h"

// The rows of the table leaf_alloc_stamp. docs/guarantees.md explains what a stamp is for.
namespace leafd {

// Identifies one copy of a counter table in the way that a stamp does.
struct StampedTable {
  std::string name;
  ServerIdentity server;
  std::int64_t created = 0;  // It changes when the table is created again.
};

inline constexpr std::int64_t stamp_version = 1;
// The columns after the key, which is counter_table and biz_tag.
inline constexpr const char* stamp_columns =
    "format_version, origin, cluster_member, table_created, after_loss, covered, renewal";

// Returns the SQL values of `stamp_columns`.
inline std::string stamp_values(const Stamp& stamp, const StampedTable& table) {
  return fmt::format("{}, {}, {}, {}, {}, {}, {}", stamp_version, table.server.origin,
                     table.server.member, table.created, stamp.after_loss, stamp.covered,
                     stamp.renewal);
}

// Parses `stamp_columns`, and compares the stamp with `table`.
inline Result<Stamp> to_stamp(std::span<const Row::value_type> columns, const StampedTable& table) {
  if (integer(columns[0]) > stamp_version) {
    return Error{ErrorCode::unknown_format,
                 "a newer leafd has written leaf_alloc_stamp; upgrade this one"};
  }
  Stamp stamp{.match = Stamp::Match::current,
              .after_loss = integer(columns[4]) != 0,
              .renewal = integer(columns[6]),
              .covered = integer(columns[5])};
  if (integer(columns[1]) != table.server.origin) {
    stamp.match = Stamp::Match::other_server;
  } else if (integer(columns[2]) != table.server.member) {
    // Each member created its copy of the table at a different time, so the times cannot be
    // compared.
    stamp.match = Stamp::Match::other_member;
  } else if (integer(columns[3]) != table.created) {
    stamp.match = Stamp::Match::other_table;
  }
  return stamp;
}

}  // namespace leafd
