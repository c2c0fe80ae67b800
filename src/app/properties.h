#pragma once

#include <map>
#include <string>

#include "base/error.h"

namespace leafd::app {

using Properties = std::map<std::string, std::string, std::less<>>;

// The text of a Java .properties file, in UTF-8. As in Java, a key's last value counts.
Result<Properties> parse_properties(std::string_view text);

}  // namespace leafd::app
