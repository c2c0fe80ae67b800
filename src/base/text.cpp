#include "base/text.h"

#include <fmt/core.h>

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

bool percent_decode(std::string_view text, std::string& decoded) {
  decoded.clear();
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const std::string_view hex = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (hex.size() != 2 || std::from_chars(hex.begin(), hex.end(), byte, 16).ptr != hex.end()) {
      return false;
    }
    decoded.append(text.substr(0, at)).push_back(static_cast<char>(byte));
    text.remove_prefix(at + 3);
  }
  decoded.append(text);
  return true;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool is_plain = std::isalnum(byte) != 0 || byte == '-' || byte == '_' || byte == '.';
    encoded += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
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

std::uint32_t checksum(std::string_view text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

}  // namespace leafd
