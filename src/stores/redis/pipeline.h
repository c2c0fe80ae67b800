#pragma once

#include <filesystem>

#include "base/health.h"
#include "base/worker.h"
#include "stores/redis/session.h"

namespace leafd::redis {

// The connection that serials and locks share. Calls that come together go in one round trip, and
// so share Redis's sync. It also looks at Redis every second, and keeps what it saw in the state
// directory: a server that comes back empty cannot tell that it has lost anything, but a node can.
class Pipeline {
 public:
  // The caller must hold the state directory's lock.
  static Result<std::unique_ptr<Pipeline>> open(const RedisUrl& url,
                                                const std::filesystem::path& state_dir);
  Pipeline(const RedisUrl& url, std::filesystem::path file, LastSeenHistory seen);
  ~Pipeline();

  // It must be called on the worker, and `done` runs there later.
  void submit(Call call, Completion<Reply> done);

  // These three are for any thread.
  Worker& worker() { return worker_; }
  std::string key(std::string_view kind, std::string_view name) const;
  const Health& health() const { return health_; }

 private:
  void flush();
  void look_at_history();
  void save_history();

  const std::string prefix_;
  const std::filesystem::path file_;
  Session session_;
  LastSeenHistory saved_;
  std::vector<Call> calls_;
  std::vector<Completion<Reply>> completions_;
  Time fail_fast_until_ = long_ago;
  Health health_{"serials and locks are down", "serials and locks are up again"};
  Health file_health_{"a restart would forget what Redis had",
                      "the state file for Redis is written again", spdlog::level::err};
  Worker worker_;
};

}  // namespace leafd::redis
