#pragma once

#include "app/settings.h"

namespace leafd::app {

// Has a stopped node forget a tag's high-water mark. It does not touch the store.
Status reset_tag(const Settings& settings, const std::string& tag);

}  // namespace leafd::app
