#pragma once

#include "store/mysql/catalog.h"
#include "store/tag_store.h"

namespace leafd::mysql {

// `probes` need the grants that serving needs, and write nothing.
std::vector<Finding> examine(Session& session, Catalog& catalog,
                             const std::vector<std::string>& probes);

}  // namespace leafd::mysql
