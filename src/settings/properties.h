#pragma once

#include <map>
#include <string>

#include "base/error.h"

namespace leafd {

using Properties = std::map<std::string, std::string, std::less<>>;

enum class Reading {
  // As an editor shows it: UTF-8, without a byte-order mark or the spaces that end a line.
  as_typed,
  // As java.util.Properties loads a stream: each byte is a Latin-1 character, and none is dropped.
  as_java,
};

// The entries of a Java .properties file, in UTF-8. As in Java, a key's last value counts.
Result<Properties> parse_properties(std::string_view bytes, Reading reading = Reading::as_typed);

// Whether it holds a ${...}, which Spring, Maven or a start script may replace for Leaf.
bool has_placeholder(std::string_view value);

}  // namespace leafd
