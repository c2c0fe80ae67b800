#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "base/range.h"
#include "base/text.h"

namespace leafd {

// A tag's row in leaf_tag_option. What is missing follows the node's settings.
struct TagOptions {
  std::optional<std::int64_t> max_step{};
  std::optional<bool> strict_order{};
  std::optional<std::int64_t> id_limit{};
  std::optional<bool> clock_floor{};
  std::optional<std::int64_t> safety_gap{};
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

// max_id must still fit after it.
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
    other_member,  // It names the table on another member of this cluster, which is as good.
    other_table,   // The table has been restored or altered since.
    other_server,  // The counters have moved, or a replica has been promoted.
  };

  Match match = Match::not_kept;
  // The rest describes the last renewal.
  bool after_loss = false;   // False if an operator said that nothing was lost.
  std::int64_t renewal = 0;  // Its time in Unix microseconds, which only rises, or else 0.
  std::int64_t covered = 0;  // The highest counter that it knew of, before its gap.

  bool is_mismatch() const { return match == Match::other_table || match == Match::other_server; }
  // It can be written for this table without a gap.
  bool is_unwritten() const { return match == Match::missing || match == Match::other_member; }
};

// A tag as its store has it. A column that is no 64-bit integer reads as -1, which is a bad row.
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
