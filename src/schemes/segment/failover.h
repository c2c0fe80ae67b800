#pragma once

#include "schemes/segment/range_source.h"

namespace leafd {

// Combines sources whose IDs never overlap, such as an odd and an even ticket server. The combined
// source keeps using one of these members until it fails, and then moves to another.
RangeSourceFactory with_failover(const std::vector<RangeSourceFactory>& members);

}  // namespace leafd
