#include "settings/readers.h"

#include <arpa/inet.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>

#include "settings/properties.h"
#include "settings/sources.h"
#include "stores/mysql/url.h"

namespace leafd::readers {
namespace {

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
  const auto add = [&](const nlohmann::json& name) {
    field.push_back(name.get<std::string>());
    return Status();
  };
  return read_json_array(value, R"(["order", "invoice"], or like order,invoice)", add);
}

Status mysql_servers(std::string_view value, std::vector<std::string>& field) {
  field.clear();
  const auto add = [&](std::string_view url) {
    return parse_mysql_url(field.emplace_back(trim(url))).status();
  };
  if (value.starts_with('[')) {
    return read_json_array(value, R"(["mysql://user@odd/ids", "mysql://user@even/ids"])",
                           [&](const nlohmann::json& url) { return add(url.get<std::string>()); });
  }
  // A comma separates two URLs only if mysql:// follows it, because a password may contain commas.
  std::size_t start = 0;
  for (std::size_t at = value.find(','); at != value.npos; at = value.find(',', at + 1)) {
    if (!trim(value.substr(at + 1)).starts_with("mysql://")) continue;
    TRY(add(value.substr(start, at - start)));
    start = at + 1;
  }
  return add(value.substr(start));
}

}  // namespace leafd::readers
