#pragma once

#include <chrono>

#include "base/replaceable.h"
#include "base/url.h"

namespace leafd {

// Everything that is needed to use a Redis server.
struct RedisUrl {
  std::string user;
  Password password;
  HostPort host;
  std::int64_t database = 0;

  // These come from separate settings, not from the URL.
  std::chrono::milliseconds timeout{1000};
  std::string prefix = "leafd:";  // Every key starts with this.
  bool allow_unsynced = false;
  bool allow_eviction = false;

  bool is_set() const { return !host.host.empty(); }
};

// Reads redis://user:password@host:port/database into `url`. Only the host is required.
Status parse_redis_url(std::string_view text, RedisUrl& url);

// The URL without its login.
std::string describe(const RedisUrl& url);

}  // namespace leafd
