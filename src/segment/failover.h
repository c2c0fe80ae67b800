#pragma once

#include "segment/range_store.h"

namespace leafd {

// Joins stores whose IDs never overlap, such as an odd and an even ticket server, into one that
// stays with a member until that fails.
RangeStoreFactory with_failover(const std::vector<RangeStoreFactory>& members);

}  // namespace leafd
