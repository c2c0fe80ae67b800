#pragma once

#include <memory>

#include "stores/redis/url.h"

struct redisContext;

namespace leafd::redis {

using Command = std::vector<std::string>;
// A reply as a flat list of strings. Nested arrays are flattened, and integers become decimal text.
using Reply = std::vector<std::string>;

// One connection to Redis. This is the only class that uses hiredis. Calls block, for up to the
// URL's timeout per read or write. Its owner, usually a Session, may use it from one thread at a
// time.
class Connection {
 public:
  // Logs in, and selects the database.
  static Result<Connection> open(const RedisUrl& url);

  // Sends all commands in one round trip. If Redis rejects a command, its result is bad_request
  // with Redis's own message. After any other error, the command may or may not have run, and the
  // connection cannot be used again.
  std::vector<Result<Reply>> run_all(const std::vector<Command>& commands);
  Result<Reply> run(const Command& command) { return run_all({command}).front(); }

  // Whether the connection is unusable. It also detects, without blocking, that the server has
  // closed it since the last call.
  bool has_ended() const;

 private:
  explicit Connection(const RedisUrl& url);
  Result<Reply> read();
  Error outage() const;

  std::string name_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
};

}  // namespace leafd::redis
