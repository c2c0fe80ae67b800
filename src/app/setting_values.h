#pragma once

#include <fmt/format.h>

#include <functional>
#include <vector>

#include "api/access.h"
#include "base/text.h"
#include "snowflake/layout.h"
#include "store/database_url.h"

namespace leafd::app {

// Reads a setting's text into the field that it was made for. Its errors never repeat the text,
// which may be a password in the wrong place.
using Reader = std::function<Status(std::string_view)>;

inline Error invalid(std::string detail) {
  return {ErrorCode::misconfigured, std::move(detail)};
}

Reader text(std::string& field);
Reader boolean(bool& field);
Reader address(HostPort& field);
Reader ipv4_address(std::string& field);
// HOST:PORT with commas between them, and optionally a /path to stay within. A slash after the path
// has it taken literally.
Reader host_list(std::string& field);
// One part of a ZooKeeper path. Between slashes it is taken literally, with any outer spaces.
Reader node_name(std::string& field);
Reader layout(snowflake::Layout& field);
Reader database(DatabaseUrl& field);
// A JSON array of URLs, or URLs with commas between them.
Reader mysql_servers(std::vector<MysqlUrl>& field);
// A JSON array of objects with `token`, and optionally `tags` and `schemes`.
Reader tokens(std::vector<api::Token>& field);

// For an integer, or a duration in its own unit.
template <typename T>
Reader number(T& field, std::int64_t least, std::int64_t most) {
  return [&field, least, most](std::string_view value) -> Status {
    const std::optional<std::int64_t> parsed = parse_integer(value);
    if (!parsed || *parsed < least || *parsed > most) {
      return invalid(fmt::format("it must be a whole number from {} to {}", least, most));
    }
    field = T(*parsed);
    return {};
  };
}

template <typename T>
Reader choice(T& field, std::vector<std::pair<std::string_view, T>> choices) {
  return [&field, choices = std::move(choices)](std::string_view value) -> Status {
    std::vector<std::string_view> names;
    for (const auto& [name, meaning] : choices) {
      names.push_back(name);
      if (name != value) continue;
      field = meaning;
      return {};
    }
    return invalid(fmt::format("it must be {}", fmt::join(names, " or ")));
  };
}

}  // namespace leafd::app
