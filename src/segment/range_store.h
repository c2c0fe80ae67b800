#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "segment/range.h"

namespace leafd {

// A tag's row in leaf_tag_option. What is missing follows the node's settings.
struct TagOptions {
  std::optional<std::int64_t> max_step;
};

// A tag as its store has it. A column that is no 64-bit integer reads as -1, which is a bad row.
struct TagRow {
  std::string name;
  std::int64_t max_id = 0;  // The first ID not yet reserved.
  std::int64_t step = 0;
  TagOptions options{};
};

// Where ranges come from. Calls block, for a bounded time. One thread at a time uses an instance.
class RangeStore {
 public:
  virtual ~RangeStore() = default;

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

// Gives each thread a store that it may use. Does no I/O.
using RangeStoreFactory = std::function<std::shared_ptr<RangeStore>()>;

}  // namespace leafd
