#pragma once

#include <filesystem>

#include "base/worker.h"
#include "store/redis/session.h"

namespace leafd::redis {

// The connection that serials and locks share. Calls that come together go in one round trip, and
// so share Redis's sync. It also looks at Redis every second, and keeps what it saw in the state
// directory: a server that comes back empty cannot tell that it has lost anything, but a node can.
class Pipeline {
 public:
  // The caller must hold the state directory's lock. The worker must stop before this ends.
  static Result<std::unique_ptr<Pipeline>> open(const RedisUrl& url,
                                                const std::filesystem::path& state_dir,
                                                Worker& worker);
  Pipeline(const RedisUrl& url, std::filesystem::path file, Sighting seen, Worker& worker);
  ~Pipeline() { save(); }

  // Only on the worker, where `done` runs later.
  void submit(Call call, Completion<Reply> done);

  // These two are for any thread.
  std::string key(std::string_view kind, std::string_view name) const;
  Status health() const;

 private:
  void flush();
  void keep_looking();
  void note_health(const Status& health);
  void save();

  const std::string prefix_;
  const std::filesystem::path file_;
  Worker& worker_;
  Session session_;
  Sighting saved_;
  bool can_save_ = true;
  std::vector<Call> calls_;
  std::vector<Completion<Reply>> completions_;
  Time resting_until_ = long_ago;

  mutable std::mutex mutex_;
  Status health_;
};

}  // namespace leafd::redis
