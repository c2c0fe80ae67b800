#pragma once

#include "app/settings.h"

namespace leafd::app {

// Prints what is right and wrong with the set-up. Warnings alone do not make it fail.
Status doctor(const Settings& settings);

}  // namespace leafd::app
