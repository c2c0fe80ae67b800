#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "store/mysql/role.h"
#include "store/mysql/verdict_file.h"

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
  };

  void watch(std::size_t host);
  void note(std::size_t host, Result<ServerIdentity> report, Time asked);
  bool are_one_cluster(std::size_t first, std::size_t second) const;
  Result<std::size_t> choose() const;
  void publish_verdict();

  const MysqlUrl url_;
  const std::function<void(const Verdict&)> on_change_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Host> hosts_;
  std::size_t reporters_ = 0;
  std::optional<std::size_t> chosen_;
  std::optional<std::size_t> last_chosen_;
  Verdict published_;
  bool stopping_ = false;
  std::vector<std::thread> watchers_;
};

// Holds one finder for each URL, so that all schemes of a node write to the same host. One thread
// at a time uses it.
class PrimaryFinders {
 public:
  // The finders start from the verdicts in the state directory. Only the holder of that directory's
  // lock may have them save new ones.
  enum class Access { read, write };
  PrimaryFinders(std::filesystem::path state_dir, Access access)
      : state_dir_(std::move(state_dir)), access_(access) {}

  Result<std::shared_ptr<PrimaryFinder>> of(const MysqlUrl& url);

 private:
  const std::filesystem::path state_dir_;
  const Access access_;
  std::map<std::string, std::shared_ptr<PrimaryFinder>> finders_;
};

}  // namespace leafd::mysql
