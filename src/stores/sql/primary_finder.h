#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "base/worker.h"
#include "stores/options.h"
#include "stores/sql/hosts.h"
#include "stores/sql/verdict_file.h"

namespace leafd {

class SqlSession;

// Decides which host of a URL is the primary, the one to write to. If there are several hosts, each
// is polled by a thread of its own, so that a frozen host does not delay the results for the
// others. The backend and its sessions share ownership of it. Thread-safe.
class PrimaryFinder {
 public:
  // Makes a finder that keeps its verdict in the state directory, if the node owns that.
  static Result<std::shared_ptr<PrimaryFinder>> open(const SqlHosts& hosts,
                                                     const StoreOptions& options);

  // `earlier` is what the node knew before it restarted. `on_change` is called whenever the roles
  // change. It runs on a polling thread or in primary(), with the mutex held.
  explicit PrimaryFinder(SqlHosts hosts, const Verdict& earlier = {},
                         std::function<void(const Verdict&)> on_change = {});
  ~PrimaryFinder();

  const SqlHosts& hosts() const { return named_; }

  // Blocks only at the start, until each host has answered or timed out once.
  Result<HostPort> primary();

 private:
  struct Host {
    // The result of the last poll. It is an error unless the host is a writable primary.
    Result<ServerIdentity> report = Error{ErrorCode::store_unavailable, ""};
    Time writable_since = never;
    // A rival is a host that was writable at the same time as the primary. It is never chosen: if
    // only this node has lost the primary, other nodes still write there, and switching to the
    // rival would split each counter in two.
    bool is_rival = false;
    bool has_reported = false;
  };

  Time ask_for_role(std::size_t host, SqlSession& session);
  void note(std::size_t host, Result<ServerIdentity> report, Time asked);
  bool are_one_cluster(std::size_t first, std::size_t second) const;
  Result<std::size_t> choose() const;
  void publish_verdict();
  std::string name_of(std::size_t host) const { return to_string(named_.addresses[host]); }

  const SqlHosts named_;
  const std::function<void(const Verdict&)> on_change_;
  std::mutex mutex_;
  std::condition_variable reported_;
  std::vector<Host> hosts_;
  std::optional<std::size_t> chosen_;       // Empty while there is no usable primary.
  std::optional<std::size_t> last_chosen_;  // Survives the loss of the primary, and a restart.
  Verdict published_;
  std::deque<Task> watchers_;
};

}  // namespace leafd
