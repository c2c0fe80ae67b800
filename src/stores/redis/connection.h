#pragma once

#include <memory>

#include "stores/redis/url.h"

struct redisContext;

namespace leafd::redis {

using Command = std::vector<std::string>;
// Nested arrays are flattened, and integers written out.
using Reply = std::vector<std::string>;

// One connection, and the only user of hiredis. Calls block, up to the URL's timeout for each read
// or write. Not thread-safe.
class Connection {
 public:
  // Logs in, and selects the database.
  static Result<Connection> open(const RedisUrl& url);

  // All in one round trip. Where Redis refuses a command, the error is bad_request, with Redis's
  // words. After any other error the command may or may not have run, and the connection has ended.
  std::vector<Result<Reply>> run_all(const std::vector<Command>& commands);
  Result<Reply> run(const Command& command) { return run_all({command}).front(); }

  // Also notices, without blocking, a server that has hung up since the last call.
  bool has_ended() const;

 private:
  explicit Connection(const RedisUrl& url);
  Result<Reply> read();
  Error outage() const;

  std::string name_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

}  // namespace leafd::redis
