#pragma once

#include "stores/postgresql/catalog.h"
#include "stores/sql/row_locks.h"
#include "stores/tag_store.h"

namespace leafd::postgresql {

// Returns a factory of stores that reserve ranges from the catalog's table, which has the columns
// of Leaf's `leaf_alloc`.
TagStoreFactory leaf_alloc_stores(std::shared_ptr<PrimaryFinder> primary,
                                  std::shared_ptr<Catalog> catalog, const LockWaits& lock_waits);

}  // namespace leafd::postgresql
