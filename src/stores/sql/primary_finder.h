#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "base/state_file.h"
#include "base/worker.h"
#include "stores/sql/hosts.h"

namespace leafd {

class SqlSession;

// Decides which host of a URL is the primary, the one to write to. If there are several hosts, each
// is polled by a thread of its own, so that a frozen host does not delay the results for the
// others. The backend and its sessions share ownership of it. Thread-safe.
class PrimaryFinder {
 public:
  // With several hosts, it keeps its choice in `state`, so that this outlasts a restart.
  explicit PrimaryFinder(SqlHosts hosts, StatePointer state = std::make_shared<StateFile>());
  ~PrimaryFinder();

  const SqlHosts& hosts() const { return named_; }
  const SqlUrl& url() const { return named_.url; }

  // Blocks only at the start, until each host has answered or timed out once.
  Result<HostPort> primary();

 private:
  struct Host {
    // The result of the last poll. It is an error unless the host is a writable primary.
    Result<ServerIdentity> report = Error{ErrorCode::store_unavailable, ""};
    Time writable_since = never;
    // It was writable at the same time as the primary, and so is never chosen. If only this node
    // has lost the primary, other nodes still write there, and a switch would split each counter.
    bool is_other_primary = false;
    bool has_reported = false;
  };

  Time ask_for_role(std::size_t host, SqlSession& session);
  void note(std::size_t host, Result<ServerIdentity> report, Time asked);
  bool are_one_cluster(std::size_t first, std::size_t second) const;
  Result<std::size_t> choose() const;
  void save_choice();
  std::string name_of(std::size_t host) const { return to_string(named_.url.hosts[host]); }

  const SqlHosts named_;
  const StatePointer state_;
  const std::string part_;  // It maps a host to "primary" or "other".
  std::mutex mutex_;
  std::condition_variable reported_;
  std::vector<Host> hosts_;
  std::optional<std::size_t> chosen_;       // Empty while there is no usable primary.
  std::optional<std::size_t> last_chosen_;  // Survives the loss of the primary, and a restart.
  std::deque<Task> watchers_;
};

using Primary = std::shared_ptr<PrimaryFinder>;

}  // namespace leafd
