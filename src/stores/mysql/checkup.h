#pragma once

#include "stores/mysql/catalog.h"
#include "stores/tag_store.h"

namespace leafd::mysql {

// For `leafd doctor`: checks the connection, grants, schema, durability and replication. `probes`
// are statements that write nothing, but need the same grants as serving IDs does.
std::vector<Finding> examine(Session& session, Catalog& catalog,
                             const std::vector<std::string>& probes);

}  // namespace leafd::mysql
