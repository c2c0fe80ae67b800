#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/containers.h"

namespace leafd {

// Decimal digits with an optional minus sign, and nothing else.
std::optional<std::int64_t> parse_integer(std::string_view text);

// The number of characters, or nothing if `text` is not UTF-8.
std::optional<std::size_t> utf8_length(std::string_view text);

// Fails unless `name` can be the name of a tag, a serial or a lock.
Status check_name(std::string_view name);

// Quotes text as a JSON string, so that users' input cannot forge a log line or break a reply.
std::string in_quotes(std::string_view text);

// For HTML and SVG, in text and in quoted attributes.
std::string escape_html(std::string_view text);

// Such as 2027-01-04T09:30:15Z.
std::string to_iso_time(std::int64_t unix_seconds);

// Two lower-case digits for each byte.
std::string to_hex(std::string_view bytes);

// CRC-32, which is the same in every build.
std::uint32_t checksum(std::string_view text);
std::string to_hex_checksum(std::string_view text);

std::string_view trim(std::string_view text);

// The parts between the separators. A separator at the very end starts no further part.
std::vector<std::string_view> split(std::string_view text, char separator);

template <typename Items>
std::string joined(const Items& items, std::string_view separator = ", ") {
  return fmt::to_string(fmt::join(items, separator));
}

// Returns the text before and after the first `separator`. If there is none, the first part is all
// of `text` and the second is empty.
inline std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace leafd
