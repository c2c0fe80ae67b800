#pragma once

#include "segment/range_store.h"
#include "store/database_url.h"

namespace leafd::mysql {

// Ranges from Leaf's table `leaf_alloc`. Needs only SELECT and UPDATE, and INSERT to create tags.
RangeStoreFactory leaf_alloc_stores(const MysqlUrl& url);

}  // namespace leafd::mysql
