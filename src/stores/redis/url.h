#pragma once

#include <chrono>

#include "base/url.h"

namespace leafd {

// All that it takes to use a Redis server.
struct RedisUrl {
  std::string user;
  std::string password;
  HostPort host;
  std::int64_t database = 0;

  // These come from settings of their own.
  std::chrono::milliseconds timeout{1000};
  std::string prefix = "leafd:";  // Of every key.
  bool allow_unsynced = false;
  bool allow_eviction = false;

  bool is_set() const { return !host.host.empty(); }
};

// Reads redis://user:password@host:port/database into `url`. Only the host is required.
Status parse_redis_url(std::string_view text, RedisUrl& url);

// The URL without its login.
std::string describe(const RedisUrl& url);

}  // namespace leafd
