#pragma once

#include "app/stores.h"

namespace leafd::app {

// The findings of `leafd doctor` on a store's tags: their rows, their headroom, the signs of a
// restore, and their protection against one. It changes nothing.
std::vector<Finding> examine_tags(const Settings& settings, const StoreName& name, TagStore& store);

}  // namespace leafd::app
