#include "fuzz.h"
#include "stores/mysql/url.h"
#include "stores/redis/url.h"

void leafd::fuzz(std::string_view input) {
  if (const Result<MysqlUrl> url = parse_mysql_url(input))
    check(!url->hosts.empty() && !describe(*url).empty(), "a URL has a host");
  const Result<MysqlUrl> own =
      parse_mysql_url("mysql://user:" + percent_encode(input) + "@host/db");
  check(own && own->password == input, "any password can be written");

  RedisUrl redis;
  if (parse_redis_url("redis://" + std::string(input), redis))
    check(redis.is_set(), "a URL has a host");
  check(parse_redis_url("redis://:" + percent_encode(input) + "@host", redis) &&
            redis.password == input,
        "any password can be written");

  if (const Result<Url> url = parse_http_url(input))
    check(url->hosts.size() == 1 && url->user.empty(), "a server's URL has one host and no login");
}
