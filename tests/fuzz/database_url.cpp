#include "store/database_url.h"

#include "base/text.h"
#include "fuzz.h"

void leafd::fuzz(std::string_view input) {
  const Result<DatabaseUrl> parsed = parse_database_url(input);
  if (const MysqlUrl* url = parsed ? std::get_if<MysqlUrl>(&*parsed) : nullptr) {
    check(!url->hosts.empty() && !describe(*url).empty(), "a URL has a host");
  }
  const auto own = parse_database_url("mysql://user:" + percent_encode(input) + "@host/db");
  check(own && std::get<MysqlUrl>(*own).password == input, "any password can be written");

  RedisUrl redis;
  if (parse_redis_url("redis://" + std::string(input), redis))
    check(redis.is_set(), "a URL has a host");
  check(parse_redis_url("redis://:" + percent_encode(input) + "@host", redis) &&
            redis.password == input,
        "any password can be written");
}
