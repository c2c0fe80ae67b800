#pragma once

#include <spdlog/common.h>

namespace leafd::library {

// Sends leafd's log to the host's handler. All allocators share the level that was set last.
void start_host_log(spdlog::level::level_enum level);

}  // namespace leafd::library
