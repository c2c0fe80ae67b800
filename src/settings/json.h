#pragma once

#include <optional>
#include <string_view>

#include "base/error.h"

namespace leafd {

// Checks JSON text before a value is built from it. It fails if the text is nested too deeply,
// because the library copies and prints values by recursion, and would overflow the stack. It
// returns any key that an object has twice, of which the library would silently keep the last.
// A syntax error is left for the caller's own parse to report.
Result<std::optional<std::string>> find_repeated_key(std::string_view json);

}  // namespace leafd
