#pragma once

#include <map>

#include "base/clock.h"
#include "stores/redis/server.h"

namespace leafd::redis {

// One invocation of a Lua script. The session wraps the script in lua/history.lua.
struct Call {
  std::string_view script;  // Must be static, because its address is used as a cache key.
  std::vector<std::string> keys;
  std::vector<std::string> arguments;
};

// Redis's history, as of the last answer. lua/history.lua explains it.
struct LastSeenHistory {
  std::int64_t since = 0;
  std::int64_t tick = 0;
};

// Runs scripts on a server after checking that it is safe for `use`, and reconnects when necessary.
// Calls block, and after an error a script may or may not have run. The pipeline, the guard and
// each tag store own one session each. Not thread-safe.
class Session {
 public:
  Session(RedisUrl url, Use use, LastSeenHistory seen = {})
      : url_(std::move(url)), use_(use), seen_(seen) {}

  // Takes one round trip, unless it must first connect, check the server or load a script.
  std::vector<Result<Reply>> run_all(const std::vector<Call>& calls);
  Result<Reply> run(const Call& call) { return run_all({call}).front(); }
  // Runs one ordinary command, in a script. If Redis answers nil, the reply is empty.
  Result<Reply> run_command(const char* name, const std::string& key, Command arguments);

  LastSeenHistory seen() const { return seen_; }
  // As of the last check, which is at most a second old.
  const Server& server() const { return server_; }
  // From then on, calls fail instead of connecting again, until this is called with `true`.
  void allow_connecting(bool allows) { may_connect_ = allows; }
  // How many connections it has opened so far.
  std::int64_t connections() const { return connections_; }

 private:
  Status connect_and_check();
  Command command_for(const Call& call, bool by_digest);
  Result<Reply> unwrap(Result<Reply> reply);
  Error in_our_words(const Error& error) const;

  const RedisUrl url_;
  const Use use_;
  LastSeenHistory seen_;
  std::optional<Connection> connection_;
  std::int64_t connections_ = 0;
  bool may_connect_ = true;
  Server server_;
  Time next_check_ = long_ago;
  std::map<const char*, std::string> digests_;  // The SHA-1 of each loaded script, by its address.
};

}  // namespace leafd::redis
