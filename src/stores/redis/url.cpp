#include "stores/redis/url.h"

#include <fmt/format.h>

#include "base/text.h"

namespace leafd {

Status parse_redis_url(std::string_view text, RedisUrl& url) {
  const Result<Url> parts = parse_url(text, /*default_port=*/6379);
  if (parts) url.database = parts->path.empty() ? 0 : parse_integer(parts->path).value_or(-1);
  if (!parts || parts->scheme != "redis" || parts->hosts.size() > 1 || url.database < 0 ||
      !parts->query.empty())
    return bad_setting(
        "write redis://:password@host:port/database, with % as %25; TLS needs a proxy");
  url.user = parts->user;
  url.password = parts->password;
  url.host = parts->hosts.front();
  return {};
}

// The user is left out too, because a password is parsed as the user if its colon is forgotten.
std::string describe(const RedisUrl& url) {
  return fmt::format("redis://{}/{}", to_string(url.host), url.database);
}

}  // namespace leafd
