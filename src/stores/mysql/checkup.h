#pragma once

#include "stores/mysql/catalog.h"
#include "stores/tag_store.h"

namespace leafd::mysql {

// `probes` need the grants that serving needs, and write nothing.
std::vector<Finding> examine(Session& session, Catalog& catalog,
                             const std::vector<std::string>& probes);

}  // namespace leafd::mysql
