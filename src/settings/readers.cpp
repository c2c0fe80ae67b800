#include "settings/readers.h"

#include <arpa/inet.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>

#include "settings/properties.h"
#include "settings/sources.h"
#include "stores/mysql/url.h"

namespace leafd::readers {
namespace {

std::vector<std::string> split_urls(std::string_view list) {
  std::vector<std::string> urls;
  if (const auto array = nlohmann::json::parse(list, nullptr, false); array.is_array()) {
    for (const auto& item : array) urls.push_back(item.is_string() ? item.get<std::string>() : "");
    return urls;
  }
  // A comma separates two URLs only if mysql:// follows it, because a password may contain commas.
  for (std::size_t comma = list.find(','); comma != list.npos; comma = list.find(',', comma + 1)) {
    if (!trim(list.substr(comma + 1)).starts_with("mysql://")) continue;
    urls.emplace_back(list.substr(0, comma));
    list.remove_prefix(comma + 1);
    comma = 0;
  }
  urls.emplace_back(list);
  return urls;
}

Status check_node_name(std::string_view name, bool is_literal) {
  if (name.empty() || name == "." || name == "..")
    return bad_setting("a name in a ZooKeeper path must not be empty, . or ..");
  if (std::ranges::any_of(name, [](unsigned char c) { return std::iscntrl(c); }))
    return bad_setting("a name in a ZooKeeper path must hold no control character");
  // An unexpanded placeholder (${...}, or Maven's @...@) would put this node under a different path
  // than the other nodes, where it could get a worker id that one of them holds.
  const bool is_maven_placeholder = name.size() > 2 && name.starts_with('@') && name.ends_with('@');
  if (!is_literal && (has_placeholder(name) || is_maven_placeholder)) {
    return bad_setting(
        "it holds a placeholder, which leafd does not expand; write the name that it stands for, "
        "or put a slash on each side of a name that is meant literally");
  }
  return {};
}

}  // namespace

Reader boolean(bool& field) {
  return choice(field, {{"true", true}, {"false", false}});
}

Status address(std::string_view value, HostPort& field) {
  const std::optional<HostPort> parsed = parse_host_port(value);
  if (!parsed) return bad_setting("it must be HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080");
  field = *parsed;
  return {};
}

Status ipv4_address(std::string_view value, std::string& field) {
  field = value;
  if (in_addr parsed{}; ::inet_pton(AF_INET, field.c_str(), &parsed) == 1) return {};
  return bad_setting("it must be an IPv4 address");
}

Status host_list(std::string_view value, std::string& field) {
  const auto [list, path] = cut(value, '/');
  const std::optional<std::vector<HostPort>> hosts = parse_hosts(list, /*default_port=*/2181);
  if (!hosts) return bad_setting("it must be HOST:PORT, or several with commas between them");
  field = joined(to_strings(*hosts), ",");
  for (const std::string_view name : split(path, '/')) {
    TRY(check_node_name(name, path.ends_with('/')));
    field += fmt::format("/{}", name);
  }
  return {};
}

Status node_name(std::string_view value, std::string& field) {
  const bool is_literal = value.size() > 1 && value.starts_with('/') && value.ends_with('/');
  field = is_literal ? value.substr(1, value.size() - 2) : value;
  if (field.find('/') != field.npos) return bad_setting("it must hold no /, or one at each end");
  return check_node_name(field, is_literal);
}

Status layout(std::string_view value, snowflake::Layout& field) {
  const std::optional<snowflake::Layout> parsed =
      snowflake::parse_layout(boost::to_lower_copy(std::string(value)));
  if (!parsed) {
    return bad_setting(
        "it must be leaf, datacenter, js53, uid, or like 41/10/12@1288834974657: up to 63 bits "
        "of time, worker and sequence, and an epoch in milliseconds");
  }
  field = *parsed;
  return {};
}

Status database(std::string_view value, std::string& field) {
  field = value;
  return open_database(value, {}).status();
}

Status names(std::string_view value, std::vector<std::string>& field) {
  field.clear();
  if (!value.starts_with('[')) {
    for (const std::string_view name : split(value, ',')) field.emplace_back(trim(name));
    return {};
  }
  TRY(find_repeated_key(value).status());
  try {
    nlohmann::json::parse(value).get_to(field);
  } catch (const nlohmann::json::exception&) {
    return bad_setting(R"(it must be like ["order", "invoice"], or like order,invoice)");
  }
  return {};
}

Status mysql_servers(std::string_view value, std::vector<std::string>& field) {
  TRY(find_repeated_key(value).status());
  field.clear();
  for (const std::string& item : split_urls(value))
    TRY(parse_mysql_url(field.emplace_back(trim(item))).status());
  return {};
}

}  // namespace leafd::readers
