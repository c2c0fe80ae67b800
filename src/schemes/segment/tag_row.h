#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "base/range.h"
#include "base/text.h"

namespace leafd {

// This is the most that MySQL's INT column can hold. SQLite can hold more, but a larger step could
// overflow the cache's arithmetic.
inline constexpr std::int64_t largest_step = std::numeric_limits<std::int32_t>::max();

// A tag's row in leaf_tag_option. Where an option is not set, the node's settings apply.
struct TagOptions {
  std::optional<std::int64_t> max_step{};
  std::optional<bool> strict_order{};
  std::optional<std::int64_t> id_limit{};
  std::optional<bool> clock_floor{};
  std::optional<std::int64_t> safety_gap{};

  bool operator==(const TagOptions&) const = default;
};

// Reads the options from the text of five columns, in the order above. Null or empty text is no
// option. Text that is not a whole number reads as -1.
template <typename Text>
TagOptions to_options(std::span<const Text> columns) {
  const auto option = [&](std::size_t i) {
    const std::string text = std::optional<std::string>(columns[i]).value_or("");
    return text.empty() ? std::nullopt : std::optional(parse_integer(text).value_or(-1));
  };
  const auto flag = [&](std::size_t i) {
    return option(i) ? std::optional(option(i) != 0) : std::nullopt;
  };
  return {option(0), flag(1), option(2), flag(3), option(4)};
}

// The highest ID that the tag may issue. It is below int64_max, because max_id must hold the next.
inline std::int64_t highest_id(const TagOptions& options) {
  return std::min(options.id_limit.value_or(int64_max), int64_max - 1);
}

// The store's own record of the server and the table on which a counter was written. It lets a
// node that remembers nothing notice a restore.
struct Stamp {
  enum class Match : std::uint8_t {
    not_kept,      // The store keeps no stamps.
    missing,       // The tag has none yet.
    current,       // It names this table.
    other_member,  // It names this table on another member of the cluster, which is safe.
    other_table,   // The table has been restored or altered since.
    other_server,  // The counters have moved, or a replica has been promoted.
  };

  Match match = Match::not_kept;
  // The remaining fields describe the last renewal. A stamp is renewed when a mismatch or a loss is
  // repaired, normally together with a lift.
  bool after_loss = false;   // False if an operator said that nothing was lost.
  std::int64_t renewal = 0;  // Its time in Unix microseconds, or 0 if none. It only rises.
  std::int64_t covered = 0;  // The highest counter known at the time, before the gap was added.

  bool is_mismatch() const { return match == Match::other_table || match == Match::other_server; }
  // Whether a stamp for this table has yet to be written, and that needs no gap.
  bool is_unwritten() const { return match == Match::missing || match == Match::other_member; }
};

// A tag as it is stored. A column that does not hold a 64-bit integer reads as -1, which makes
// check_row() fail.
struct TagRow {
  std::string name;
  std::int64_t max_id = 0;  // The first ID not yet reserved.
  std::int64_t step = 0;
  TagOptions options{};
  std::int64_t updated = -1;  // In Unix seconds, if the store knows.
  Stamp stamp{};
  bool is_ambiguous = false;  // Several rows match the name. max_id is then -1.

  // The guard fills these in.
  bool is_floored = false;
  std::int64_t losses = 0;  // When this rises, buffered IDs may have gone to another node too.
};

// Fails, with the remedy, if IDs cannot be reserved from such a row.
Status check_row(const TagRow& row);
Error unknown_tag(std::string_view tag);

}  // namespace leafd
