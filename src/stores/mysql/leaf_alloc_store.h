#pragma once

#include "stores/mysql/catalog.h"
#include "stores/tag_store.h"

namespace leafd::mysql {

struct LeafAllocOptions {
  std::string table = "leaf_alloc";
  std::int64_t most_waiting_calls = 2;  // See LockWaits.
};

inline CounterTable leaf_alloc_table(std::string name) {
  return {std::move(name), "biz_tag", "max_id", "segment.table"};
}

// Returns a factory of stores that reserve ranges from Leaf's table `leaf_alloc`. They need only
// the grants SELECT and UPDATE, plus INSERT to create tags.
TagStoreFactory leaf_alloc_stores(const Primary& primary, const LeafAllocOptions& options = {});

}  // namespace leafd::mysql
