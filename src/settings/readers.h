#pragma once

#include <boost/algorithm/string/predicate.hpp>

#include "base/text.h"
#include "settings/settings.h"

namespace leafd {

// Parses a setting's text into the field that the reader was made for, which must outlive it. Its
// errors never repeat the text, which may be a password in the wrong place.
using Reader = std::function<Status(std::string_view)>;

namespace readers {

// Makes a reader of a function that parses text, such as those below it.
template <typename T>
Reader into(T& field, Status (*parse)(std::string_view, T&)) {
  return [&field, parse](std::string_view value) { return parse(value, field); };
}

Status address(std::string_view value, HostPort& field);
Status ipv4_address(std::string_view value, std::string& field);
// Reads ZooKeeper's servers: HOST:PORT with commas between them, and optionally a /chroot path. If
// the path ends in a slash, it is taken literally, even if it looks like a placeholder.
Status host_list(std::string_view value, std::string& field);
// One part of a ZooKeeper path. Between slashes it is taken literally, with any outer spaces.
Status node_name(std::string_view value, std::string& field);
Status layout(std::string_view value, snowflake::Layout& field);
Status database(std::string_view value, std::string& field);
// A JSON array of names, or names with commas between them.
Status names(std::string_view value, std::vector<std::string>& field);
// A JSON array of URLs, or URLs with commas between them.
Status mysql_servers(std::string_view value, std::vector<std::string>& field);
// A JSON array of objects, as docs/deployment.md describes them.
Status tokens(std::string_view value, std::vector<Token>& field);
// Reads an offset such as +08:00, as a number of seconds.
Status utc_offset(std::string_view value, std::int64_t& field);
// Reads a JSON array of objects, as docs/serials.md describes them. What a format leaves out
// follows `options.usual`, so that must have been read first.
Status serial_formats(std::string_view text, serial::Options& options);
// A JSON array of objects, as docs/codes.md describes them.
Status code_formats(std::string_view value, Replaceable<code::Formats>& field);

Reader boolean(bool& field);

// For a string or a path.
template <typename T>
Reader text(T& field) {
  return [&field](std::string_view value) {
    field = value;
    return value.empty() ? bad_setting("it must not be empty") : Status();
  };
}

// For an integer, or a duration in its own unit.
template <typename T>
Reader number(T& field, std::int64_t least, std::int64_t most) {
  return [&field, least, most](std::string_view value) -> Status {
    // Programs that generate config files often write 2500 as 2500.0.
    const auto [whole, fraction] = cut(value, '.');
    const bool is_whole = fraction.find_first_not_of('0') == fraction.npos;
    const std::optional<std::int64_t> parsed = is_whole ? parse_integer(whole) : std::nullopt;
    if (!parsed || *parsed < least || *parsed > most) {
      return bad_setting("it must be a whole number from {} to {}", least, most);
    }
    field = T(*parsed);
    return {};
  };
}

// For one of several words, in any case.
template <typename T>
Reader choice(T& field, std::vector<std::pair<std::string_view, T>> choices) {
  return [&field, choices = std::move(choices)](std::string_view value) -> Status {
    std::vector<std::string_view> names;
    for (const auto& [name, meaning] : choices) {
      names.push_back(name);
      if (!boost::iequals(name, value)) continue;
      field = meaning;
      return {};
    }
    return bad_setting("it must be {}", joined(names, " or "));
  };
}

}  // namespace readers
}  // namespace leafd
