#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace leafd::app {

// What must be known of JSON text before a value is built from it.
struct JsonOutline {
  // Fails beyond the limit. The library copies and prints values by recursion, so a deep one would
  // overflow the stack.
  Status depth;
  // The library would keep the last of two equal keys in silence.
  std::optional<std::string> repeated_key;
};

// Reads up to the first syntax error, and leaves that for the caller's own parse to report.
JsonOutline outline_json(std::string_view text);

}  // namespace leafd::app
