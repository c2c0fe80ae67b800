#pragma once

#include "stores/redis/connection.h"
#include "stores/tag_store.h"

namespace leafd::redis {

enum class Use { counters, serials_and_locks };

// The facts about a server that decide whether it can lose data.
struct Server {
  std::string run_id;  // Changes every time Redis starts.
  bool is_primary = false;
  bool is_promoted = false;        // It used to be a replica.
  bool syncs_every_write = false;  // Also false if the server does not allow CONFIG GET.
  // On its role, durability and eviction policy. If any is a failure, the server must not be used.
  std::vector<Finding> findings{};
};

Result<Server> inspect(Connection& connection, const RedisUrl& url, Use use);

// For `leafd doctor`: opens a connection of its own, and also tries a script.
std::vector<Finding> examine(const RedisUrl& url, Use use);

}  // namespace leafd::redis
