#pragma once

#include "stores/redis/connection.h"
#include "stores/tag_store.h"

namespace leafd::redis {

// What a server's set-up says of its data.
struct Server {
  std::string run_id;  // New at every start.
  bool is_primary = false;
  bool is_promoted = false;
  bool syncs_every_write = false;  // False too if it will not tell.
  std::string eviction_policy;
};

Result<Server> inspect(Connection& connection);

enum class Use { counters, serials_and_locks };

// A failure among them means that the server must not be used for this.
std::vector<Finding> judge(const Server& server, const RedisUrl& url, Use use);

// The same for `leafd doctor`, over a connection of its own.
std::vector<Finding> examine(const RedisUrl& url, Use use);

}  // namespace leafd::redis
