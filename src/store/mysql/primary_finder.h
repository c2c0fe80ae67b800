#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "segment/range_store.h"
#include "store/database_url.h"

namespace leafd::mysql {

// Knows which host of a URL to write to. If there are several, a thread watches each, so that a
// frozen host does not delay the news of another. Thread-safe.
class PrimaryFinder {
 public:
  explicit PrimaryFinder(MysqlUrl url);
  ~PrimaryFinder();

  const MysqlUrl& url() const { return url_; }

  // Blocks only at first, until each host has answered or timed out.
  Result<HostPort> primary();

 private:
  struct Writable {
    bool is_cluster = false;
    Origin origin = no_origin;
  };

  struct Host {
    Result<Writable> report = Error{ErrorCode::store_unavailable, ""};
    Time writable_since = never;
    // It was writable beside the primary. If that primary only seems lost, other nodes still use
    // it, so to move here would make two counters of one.
    bool is_rival = false;
  };

  void watch(std::size_t host);
  void note(std::size_t host, Result<Writable> report, Time asked);
  bool are_one_cluster(std::size_t first, std::size_t second) const;
  Result<std::size_t> choose() const;

  const MysqlUrl url_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Host> hosts_;
  std::size_t reporters_ = 0;
  std::optional<std::size_t> chosen_;
  std::optional<std::size_t> last_chosen_;
  bool stopping_ = false;
  std::vector<std::thread> watchers_;
};

}  // namespace leafd::mysql
