#include "base/text.h"

#include <fmt/chrono.h>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <nlohmann/json.hpp>

namespace leafd {

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

std::optional<std::size_t> utf8_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::size_t length = 0;
  for (const char* at = text.begin(); at != text.end(); ++length) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()))) {
      return std::nullopt;
    }
  }
  return length;
}

Status check_name(std::string_view name) {
  constexpr std::size_t most_characters = 255;
  const std::optional<std::size_t> length = utf8_length(name);
  if (!length) return bad_request("the tag is not UTF-8");
  if (*length >= 1 && *length <= most_characters) return {};
  return bad_request("a tag has 1 to {} characters", most_characters);
}

std::string in_quotes(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string escape_html(std::string_view text) {
  std::string escaped(text);
  for (const char special : std::string_view("&<>\"'")) {
    boost::replace_all(escaped, std::string(1, special), fmt::format("&#{};", int{special}));
  }
  return escaped;
}

std::string to_iso_time(std::int64_t unix_seconds) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(unix_seconds)));
}

std::string to_hex(std::string_view bytes) {
  return boost::algorithm::hex_lower(std::string(bytes));
}

std::uint32_t checksum(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

std::string to_hex_checksum(std::string_view text) {
  return fmt::format("{:08x}", checksum(text));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (; !text.empty(); text = cut(text, separator).second)
    parts.push_back(cut(text, separator).first);
  return parts;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

}  // namespace leafd
