#pragma once

#include "schemes/segment/range_store.h"

namespace leafd {

// One line of `leafd doctor`.
struct Finding {
  enum class Level { ok, warning, failure };

  Level level;
  std::string topic;
  std::string text;  // Unless all is well, it ends in the remedy.
};

// A store, with what the operator's commands need beyond what the cache does.
class TagStore : public RangeStore {
 public:
  // Adds the tag and its max_id in one step, unless a row matches it already.
  virtual Status add(const TagRow& row) = 0;
  Status create(const std::string& tag, std::int64_t step) final { return add({tag, 1, step}); }
  // As add(), but on a counter that other programs began.
  virtual Status adopt(const TagRow& /*row*/, const std::string& /*key*/) {
    return bad_setting("only segment.source=redis has keys to adopt");
  }

  virtual Status set_step(const std::string& tag, std::int64_t step) = 0;
  virtual Status set_options(const std::string& tag, const TagOptions& options) = 0;

  // Looks at the store's set-up, and changes nothing.
  virtual std::vector<Finding> examine() = 0;

  // find() and lift() for one tag.
  Result<std::optional<TagRow>> find_one(const std::string& tag) {
    return TRY(find({&tag, 1})).front();
  }
  Status lift_one(const Lift& request) { return TRY(lift({&request, 1})).front(); }
};

using TagStoreFactory = std::function<std::shared_ptr<TagStore>()>;

}  // namespace leafd
