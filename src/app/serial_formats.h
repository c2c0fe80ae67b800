#pragma once

#include "app/setting_values.h"
#include "serial/format.h"

namespace leafd::app {

// Such as +08:00, into seconds.
Reader utc_offset(std::int64_t& field);

// A JSON array of objects with `name`, and optionally `prefix`, `period`, `width` and `utc_offset`.
// What is left out follows `options.usual`.
Status read_serial_formats(std::string_view text, serial::Options& options);

}  // namespace leafd::app
