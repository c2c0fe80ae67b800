#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/host_port.h"

namespace leafd {

// sqlite:PATH. An empty path stands for the file in the state directory.
struct SqliteUrl {
  std::filesystem::path file;
};

// mysql://user:password@host:port,host:port/database?ssl-ca=FILE
struct MysqlUrl {
  std::string user;
  std::string password;
  std::vector<HostPort> hosts;
  std::string database;
  std::string ssl_ca;  // If set, the server must prove itself with TLS.

  // These come from settings of their own.
  std::chrono::seconds timeout{3};  // For each connect, read and write.
  bool allow_replica = false;
};

using DatabaseUrl = std::variant<SqliteUrl, MysqlUrl>;

// redis://user:password@host:port/database, of which only the host is required.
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

// Errors never repeat any of `text`: in a malformed URL, any part may be the password.
Result<DatabaseUrl> parse_database_url(std::string_view text);
// It leaves the fields that have settings of their own.
Status parse_redis_url(std::string_view text, RedisUrl& url);

MysqlUrl on_host(MysqlUrl url, const HostPort& host);

// The URL without its password.
std::string describe(const MysqlUrl& url);
std::string describe(const RedisUrl& url);

}  // namespace leafd
