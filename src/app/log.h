#pragma once

#include "app/settings.h"

namespace leafd::app {

// A stuck terminal or pipe loses old lines, and never holds up a request.
void start_log(const Settings& settings);

}  // namespace leafd::app
