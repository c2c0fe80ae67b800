#pragma once

#include "schemes/segment/range_source.h"

namespace leafd {

// Joins stores whose IDs never overlap, such as an odd and an even ticket server, into one that
// stays with a member until that fails.
RangeSourceFactory with_failover(const std::vector<RangeSourceFactory>& members);

}  // namespace leafd
