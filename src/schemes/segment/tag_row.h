#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "base/range.h"
#include "base/text.h"
#include "guard/records.h"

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
  return std::clamp<std::int64_t>(options.id_limit.value_or(int64_max), 0, int64_max - 1);
}

// A tag as it is stored. A column that does not hold a 64-bit integer reads as -1, which makes
// check_row() fail.
struct TagRow {
  std::string name;
  std::int64_t max_id = 0;  // The first ID not yet reserved.
  std::int64_t step = 0;
  TagOptions options{};
  std::int64_t updated = -1;  // In Unix seconds, if the store knows.
  guard::Stamp stamp{};
  bool is_ambiguous = false;  // Several rows match the name. max_id is then -1.

  bool is_adopted = false;  // Its counter is a key of another program's, in Redis.

  // GuardedStore fills these in.
  bool is_floored = false;
  // It rises when the tag is lifted or reset. Buffered IDs may then have gone to another node too.
  std::int64_t lifts = 0;
};

// Fails, with the remedy, if IDs cannot be reserved from such a row.
Status check_row(const TagRow& row);
Error exhausted(const TagRow& row);
Error unknown_tag(std::string_view tag);

}  // namespace leafd
