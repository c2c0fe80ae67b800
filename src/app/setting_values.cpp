#include "app/setting_values.h"

#include <nlohmann/json.hpp>

namespace leafd::app {
namespace {

std::vector<std::string> split_urls(std::string_view list) {
  std::vector<std::string> urls;
  if (const auto array = nlohmann::json::parse(list, nullptr, false); array.is_array()) {
    for (const auto& item : array) urls.push_back(item.is_string() ? item.get<std::string>() : "");
    return urls;
  }
  // Only a comma before a scheme parts two URLs: a password may hold one too.
  for (std::size_t comma = list.find(','); comma != list.npos; comma = list.find(',', comma + 1)) {
    if (!trim(list.substr(comma + 1)).starts_with("mysql://")) continue;
    urls.emplace_back(list.substr(0, comma));
    list.remove_prefix(comma + 1);
    comma = 0;
  }
  urls.emplace_back(list);
  return urls;
}

}  // namespace

Reader text(std::string& field) {
  return [&field](std::string_view value) -> Status {
    if (value.empty()) return invalid("it must not be empty");
    field = value;
    return {};
  };
}

Reader boolean(bool& field) {
  return choice(field, {{"true", true}, {"false", false}});
}

Reader address(HostPort& field) {
  return [&field](std::string_view value) -> Status {
    const std::optional<HostPort> parsed = parse_host_port(value);
    if (!parsed) return invalid("it must be HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080");
    field = *parsed;
    return {};
  };
}

Reader database(DatabaseUrl& field) {
  return [&field](std::string_view value) -> Status {
    const Result<DatabaseUrl> url = parse_database_url(value);
    if (!url) return url.error();
    field = *url;
    return {};
  };
}

Reader mysql_servers(std::vector<MysqlUrl>& field) {
  return [&field](std::string_view value) -> Status {
    field.clear();
    for (const std::string& item : split_urls(value)) {
      const Result<DatabaseUrl> url = parse_database_url(trim(item));
      if (!url) return url.error();
      if (!std::holds_alternative<MysqlUrl>(*url)) return invalid("each must be a mysql:// URL");
      field.push_back(std::get<MysqlUrl>(*url));
    }
    return {};
  };
}

}  // namespace leafd::app
