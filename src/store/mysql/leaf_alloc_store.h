#pragma once

#include "store/database_url.h"
#include "store/tag_store.h"

namespace leafd::mysql {

// Ranges from Leaf's table `leaf_alloc`. Needs only SELECT and UPDATE, and INSERT to create tags.
TagStoreFactory leaf_alloc_stores(const MysqlUrl& url);

}  // namespace leafd::mysql
