#pragma once

#include <set>

#include "base/published.h"
#include "base/state_dir.h"
#include "node/catalog.h"
#include "node/guarded_backend.h"
#include "schemes/segment/segment_cache.h"
#include "settings/settings.h"
#include "sources/guarded_store.h"

namespace leafd {

// What the pages and the metrics may see of the segment scheme.
struct SegmentState {
  // While the scheme is off, it has no tags.
  SegmentCache& cache() { return running != nullptr ? *running : empty; }

  // Callers may not draw plain IDs from the tag of a code, because one large batch could use up its
  // domain. This takes no lock.
  bool withholds(std::string_view scheme, std::string_view tag) const {
    const auto* const tags = tags_of_codes.get();
    return tags != nullptr && scheme == "segment" && tags->contains(tag);
  }

  Published<std::set<std::string, std::less<>>> tags_of_codes{};
  SegmentCache* running = nullptr;
  SegmentCache empty{{}};
  GuardEvents guard_events{};
  std::vector<std::shared_ptr<const Protection>> stores{};
};

// One leafd without its HTTP server. It owns the backends that the settings name, and the schemes.
// The command line creates one for each run.
//
// Most commands only open a node, and then use its backends. The daemon also claims the state
// directory and starts the node. Once it has started, any thread may call schemes(), readiness(),
// segments() and the const functions. Only the thread that opened it may call the others.
class Node {
 public:
  // Creates a node and its backends. It does no I/O, so nothing is connected yet.
  static Result<std::unique_ptr<Node>> open(const Settings& settings);
  explicit Node(Settings settings);
  ~Node() { stop(); }

  // Locks the state directory until this node is destroyed. If another process holds the lock, the
  // error message ends with the advice in `remedy`.
  Status claim_state_dir(std::string_view remedy);
  // The state file, which the first call reads. It is written only once the directory is claimed.
  Result<StatePointer> state();
  // Opens every scheme of the catalog. The state directory must have been claimed. `port` is
  // where the node listens, or 0 in a library.
  Status start(std::uint16_t port);
  // For SIGHUP. It fails if a scheme refuses the new settings, and otherwise returns what applies
  // them.
  Result<Change> prepare_reload(const Settings& fresh);
  // For commands: adds the serials whose formats only the database has to the settings.
  void add_stored_serials();
  // Ends the schemes and their threads. No request may still be waiting.
  void stop();

  const Settings& settings() const { return settings_; }
  const std::vector<SchemeEntry>& schemes() const { return schemes_; }
  SegmentState& segments() { return segments_; }
  // The health of the first scheme that is on and needs a store. It takes constant time.
  Status readiness() const { return readiness_(); }

  // How its heartbeats name it, once it has started.
  const std::string& address() const { return address_; }

  // The one thread for the deadlines and retries of all schemes. Its jobs must not block.
  Worker& timer() { return timer_; }

  const BackendPointer& db() const { return db_; }
  // The backends that keep the segment counters: none if segments are off, one for each ticket
  // server, and otherwise exactly one.
  const std::vector<BackendPointer>& counter_backends() const { return counter_backends_; }
  // Those, and the backends that keep serials or worker ids.
  const std::vector<GuardedBackend>& guarded() const { return guarded_; }
  // The guard of one of those, once the node has started. It is null for any other backend.
  guard::Guard* guard_of(const Backend& backend) const;
  // These three fail with `disabled` if the settings name no such store.
  Result<std::vector<std::shared_ptr<TagStore>>> open_counter_stores();
  const Result<BackendPointer>& registry() const { return registry_; }
  const Result<BackendPointer>& redis() const { return redis_; }
  // Names the backends that keep counters, serials or worker ids, without their passwords.
  std::string store_names() const;

 private:
  Status open_backends();
  void choose_guarded_backends();
  void guard_serial(const std::string& name);

  // The order matters: members are destroyed from last to first, and each uses those above it.
  Settings settings_;
  std::string address_;
  std::optional<StateDirLock> state_dir_lock_;
  StatePointer state_;
  BackendPointer db_;
  std::vector<BackendPointer> counter_backends_;
  Result<BackendPointer> registry_;
  Result<BackendPointer> redis_;
  std::vector<GuardedBackend> guarded_;
  std::vector<std::unique_ptr<RunningGuard>> guards_;  // In the same order.
  Worker timer_;
  SegmentState segments_;
  std::vector<SchemeEntry> schemes_;
  std::function<Status()> readiness_ = [] { return Status(); };
};

Error segments_off();
Error kept_for_codes(std::string_view tag);

// The settings cannot check this, because they do not know the catalog.
Status check_token_schemes(const std::vector<Token>& tokens);

// Fails if the node has marks from another store, and the present settings could start those tags
// again from 1. This catches a node that was started without its `db` setting.
Status check_former_store(Node& node);

}  // namespace leafd
