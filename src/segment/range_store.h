#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/range.h"

namespace leafd {

// A tag's row in leaf_tag_option. What is missing follows the node's settings.
struct TagOptions {
  std::optional<std::int64_t> max_step{};
  std::optional<bool> strict_order{};
  std::optional<std::int64_t> id_limit{};
};

// max_id must still fit after it.
inline std::int64_t highest_id(const TagOptions& options) {
  return std::min(options.id_limit.value_or(int64_max), int64_max - 1);
}

// A tag as its store has it. A column that is no 64-bit integer reads as -1, which is a bad row.
struct TagRow {
  std::string name;
  std::int64_t max_id = 0;  // The first ID not yet reserved.
  std::int64_t step = 0;
  TagOptions options{};
  std::int64_t updated = -1;  // In Unix seconds, if the store knows.
};

// Where ranges come from. Calls block, for a bounded time. One thread at a time uses an instance.
class RangeSource {
 public:
  virtual ~RangeSource() = default;

  // Connects if need be. Called while idle, so that a caller seldom meets a dead connection.
  virtual Status ping() = 0;

  virtual Result<std::vector<TagRow>> list() = 0;

  // The row that the store's collation matches with `tag`; its name may differ in case or accents.
  virtual Result<std::optional<TagRow>> find(const std::string& tag) = 0;

  // Adds the tag, unless a row matches it already.
  virtual Status create(const std::string& tag, std::int64_t step) = 0;

  // Reserves `count` IDs atomically, and returns them only after the commit is confirmed. Returns
  // nothing if the row is gone, bad, or without room for them. After an error the IDs may or may
  // not be spent.
  virtual Result<std::optional<Range>> reserve(const std::string& tag, std::int64_t count) = 0;
};

// Names a server, or a cluster that loses no commits. A counter that has moved to another origin
// may lack its last reservations.
using Origin = std::int64_t;
inline constexpr Origin no_origin = -1;

// A source that keeps the counters itself, with what the high-water guard needs of it.
class RangeStore : public RangeSource {
 public:
  // As reserve(), but it also returns nothing, and changes nothing, if max_id is below `floor`.
  virtual Result<std::optional<Range>> reserve_from(const std::string& tag, std::int64_t count,
                                                    std::int64_t floor) = 0;
  Result<std::optional<Range>> reserve(const std::string& tag, std::int64_t count) final {
    return reserve_from(tag, count, 0);
  }

  // Raises max_id to at least `floor`, if the tag exists. Where tags share a counter, lost ranges
  // lie just above that counter, so the tag also goes `gap` above it.
  virtual Status lift(const std::string& tag, std::int64_t floor, std::int64_t gap) = 0;

  // Where the last answer came from.
  virtual Origin origin() const = 0;
};

// These give each thread an instance that it may use. They do no I/O.
using RangeSourceFactory = std::function<std::shared_ptr<RangeSource>()>;
using RangeStoreFactory = std::function<std::shared_ptr<RangeStore>()>;

}  // namespace leafd
