#pragma once

#include "app/settings.h"

namespace leafd::app {

// Serves until SIGTERM or SIGINT, then drains. Call it before any other thread is started.
Status serve(const Settings& settings);

// Creates the tables and columns that are missing.
Status init_db(const Settings& settings);

}  // namespace leafd::app
