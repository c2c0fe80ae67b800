// The readers of the settings `serial.*`.

#include <nlohmann/json.hpp>

#include "settings/json.h"
#include "settings/readers.h"

namespace leafd::readers {
namespace {

Reader prefix(std::string& field) {
  return [&field](std::string_view value) -> Status {
    field = value;
    // So that it needs no escaping, in JSON or on a line.
    if (value.size() <= 64 && in_quotes(value).size() == value.size() + 2) return {};
    return bad_setting(
        "it must be up to 64 bytes, without quotes, backslashes or control characters");
  };
}

Status read_format(const nlohmann::json& object, serial::Format& format) {
  const std::map<std::string, Reader> readers{
      {"name", check_name},
      {"prefix", prefix(format.prefix)},
      {"period", choice(format.period_seconds, {{"second", 1}, {"day", serial::day_seconds}})},
      {"width", number(format.width, 1, 9)},
      {"utc_offset", utc_offset(format.utc_offset_seconds)}};
  for (const auto& [key, value] : object.items()) {
    const auto reader = readers.find(key);
    if (reader == readers.end())
      return bad_setting("a format has only the keys name, prefix, period, width and utc_offset");
    const Status read = reader->second(value.is_string() ? value.get<std::string>() : value.dump());
    if (!read) return bad_setting(fmt::format("{}: {}", key, read.error().detail));
  }
  return {};
}

}  // namespace

Reader utc_offset(std::int64_t& field) {
  return [&field](std::string_view value) -> Status {
    const bool has_form =
        value.size() == 6 && (value[0] == '+' || value[0] == '-') && value[3] == ':';
    const std::int64_t hours = has_form ? parse_integer(value.substr(1, 2)).value_or(-1) : -1;
    const std::int64_t minutes = has_form ? parse_integer(value.substr(4)).value_or(-1) : -1;
    if (hours < 0 || hours > 14 || minutes < 0 || minutes > 59)
      return bad_setting("it must be a fixed offset such as +08:00 or -03:30");
    field = (value[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
    return {};
  };
}

Status serial_formats(std::string_view text, serial::Options& options) try {
  TRY(find_repeated_key(text).status());
  for (const auto& object : nlohmann::json::parse(text).get<nlohmann::json::array_t>()) {
    const auto [entry, is_new] =
        options.formats.try_emplace(object.at("name").get<std::string>(), options.usual);
    if (!is_new) return bad_setting(in_quotes(entry->first) + " is there twice");
    TRY(read_format(object, entry->second));
  }
  return {};
} catch (const nlohmann::json::exception&) {
  return bad_setting(R"(it must be like [{"name": "invoice", "prefix": "INV", "period": "day"}])");
}

}  // namespace leafd::readers
