#pragma once

#include "base/url.h"
#include "stores/options.h"

namespace leafd {

// All that it takes to connect to a MySQL or MariaDB database.
struct MysqlUrl {
  std::string user;
  std::string password;
  std::vector<HostPort> hosts;
  std::string database;
  std::string ssl_ca;               // If set, the server must prove itself with TLS.
  std::chrono::seconds timeout{3};  // For each connect, read and write.
  bool allow_replica = false;
};

inline constexpr std::string_view mysql_url_form =
    "mysql://user:password@host:port/database with an optional ?ssl-ca=FILE";

// Reads the URL, and completes it from `options`. Their password replaces the one in the URL,
// unless the URL has one and `keeps_own_password`. Errors never repeat any of `text`.
Result<MysqlUrl> parse_mysql_url(std::string_view text, const StoreOptions& options = {},
                                 bool keeps_own_password = false);

MysqlUrl on_host(MysqlUrl url, const HostPort& host);

// The URL without its password.
std::string describe(const MysqlUrl& url);

}  // namespace leafd
