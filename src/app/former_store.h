#pragma once

#include "app/settings.h"

namespace leafd::app {

// Fails if the state directory belongs to another store, and the settings would start that store's
// tags again from 1. That is what a node looks like whose `db` variable has been lost.
Status check_former_store(const Settings& settings);

}  // namespace leafd::app
