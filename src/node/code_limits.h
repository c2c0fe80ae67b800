#pragma once

#include "schemes/code/format.h"
#include "stores/tag_store.h"

namespace leafd {

// Returns stores in which the tag of each code has its domain as its id_limit, unless it has a
// lower one. The cache, the guard, the metrics and the commands then respect the domain as they do
// any limit.
TagStoreFactory with_code_limits(TagStoreFactory open_store, const code::Formats& formats);

}  // namespace leafd
