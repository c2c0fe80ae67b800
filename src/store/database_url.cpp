#include "store/database_url.h"

#include <fmt/format.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "base/text.h"

namespace leafd {
namespace {

constexpr std::uint16_t mysql_port = 3306;
constexpr std::uint16_t redis_port = 6379;

Error malformed(std::string_view fault) {
  return {ErrorCode::misconfigured,
          fmt::format("{}; write sqlite:FILE, or mysql://user:password@host:port/database with an "
                      "optional ?ssl-ca=FILE",
                      fault)};
}

Result<DatabaseUrl> parse_mysql_url(std::string_view text) {
  // The last @, so that a password may hold @, / or ? as typed.
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos) return malformed("the URL has no user");
  const auto [user, password] = cut(text.substr(0, at), ':');
  const auto [location, options] = cut(text.substr(at + 1), '?');
  const auto [hosts, database] = cut(location, '/');
  const auto [option, ssl_ca] = cut(options, '=');

  MysqlUrl url;
  if (!percent_decode(user, url.user) || !percent_decode(password, url.password) ||
      !percent_decode(database, url.database) || !percent_decode(ssl_ca, url.ssl_ca)) {
    return malformed("a % in the URL must be written %25");
  }
  if (url.user.empty()) return malformed("the URL has no user");
  if (url.database.empty()) return malformed("the URL has no database");
  // An option that we dropped might be the one that asks for TLS.
  if (!options.empty() &&
      (option != "ssl-ca" || ssl_ca.empty() || ssl_ca.find('&') != std::string_view::npos)) {
    return malformed("the URL has an option other than ssl-ca=FILE");
  }
  std::vector<std::string> listed;
  for (const std::string& host : boost::split(listed, hosts, boost::is_any_of(","))) {
    const std::optional<HostPort> address = parse_host_port(trim(host), mysql_port);
    if (!address) return malformed("the URL has a bad host or port");
    if (std::count(url.hosts.begin(), url.hosts.end(), *address) == 0)
      url.hosts.push_back(*address);
  }
  return DatabaseUrl(url);
}

}  // namespace

Result<DatabaseUrl> parse_database_url(std::string_view text) {
  const auto [scheme, rest] = cut(text, ':');
  if (scheme == "sqlite") return DatabaseUrl(SqliteUrl{rest});
  if (scheme == "mysql" && rest.starts_with("//")) return parse_mysql_url(rest.substr(2));
  return malformed("the URL has an unknown scheme");
}

Status parse_redis_url(std::string_view text, RedisUrl& url) {
  const Error refusal{
      ErrorCode::misconfigured,
      "write redis://:password@host:port/database, with % as %25; TLS needs a proxy"};
  constexpr std::string_view scheme = "redis://";
  if (!text.starts_with(scheme)) return refusal;
  text.remove_prefix(scheme.size());
  const std::size_t at = text.rfind('@');
  const auto [user, password] = cut(at == text.npos ? "" : text.substr(0, at), ':');
  const auto [host, database] = cut(at == text.npos ? text : text.substr(at + 1), '/');
  const std::optional<HostPort> address = parse_host_port(host, redis_port);
  url.database = database.empty() ? 0 : parse_integer(database).value_or(-1);
  if (!address || url.database < 0 || !percent_decode(user, url.user) ||
      !percent_decode(password, url.password))
    return refusal;
  url.host = *address;
  return {};
}

MysqlUrl on_host(MysqlUrl url, const HostPort& host) {
  url.hosts = {host};
  return url;
}

std::string describe(const MysqlUrl& url) {
  std::vector<std::string> hosts(url.hosts.size());
  std::transform(url.hosts.begin(), url.hosts.end(), hosts.begin(), to_string);
  return fmt::format("mysql://{}@{}/{}", url.user, fmt::join(hosts, ","), url.database);
}

// Nor the user, where a password stands if its colon is forgotten.
std::string describe(const RedisUrl& url) {
  return fmt::format("redis://{}/{}", to_string(url.host), url.database);
}

}  // namespace leafd
