#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "base/worker.h"
#include "stores/mysql/session.h"
#include "stores/mysql/verdict_file.h"

namespace leafd::mysql {

// Knows which host of a URL to write to. If there are several, a thread watches each, so that a
// frozen host does not delay the news of another. Thread-safe.
class PrimaryFinder {
 public:
  // It goes on from an earlier verdict, and calls `on_change` with each new one.
  explicit PrimaryFinder(MysqlUrl url, const Verdict& earlier = {},
                         std::function<void(const Verdict&)> on_change = {});
  ~PrimaryFinder();

  const MysqlUrl& url() const { return url_; }

  // Blocks only at first, until each host has answered or timed out.
  Result<HostPort> primary();

 private:
  struct Host {
    Result<ServerIdentity> report = Error{ErrorCode::store_unavailable, ""};
    Time writable_since = never;
    // It was writable beside the primary. If that primary only seems lost, other nodes still use
    // it, so to move here would make two counters of one.
    bool is_rival = false;
    bool has_reported = false;
  };

  Time ask_for_role(std::size_t host, Session& session);
  void note(std::size_t host, Result<ServerIdentity> report, Time asked);
  bool are_one_cluster(std::size_t first, std::size_t second) const;
  Result<std::size_t> choose() const;
  void publish_verdict();

  const MysqlUrl url_;
  const std::function<void(const Verdict&)> on_change_;
  std::mutex mutex_;
  std::condition_variable reported_;
  std::vector<Host> hosts_;
  std::optional<std::size_t> chosen_;
  std::optional<std::size_t> last_chosen_;
  Verdict published_;
  std::deque<Task> watchers_;
};

}  // namespace leafd::mysql
