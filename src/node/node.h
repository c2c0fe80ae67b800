#pragma once

#include "base/state_dir.h"
#include "node/catalog.h"
#include "schemes/segment/guard.h"
#include "schemes/segment/segment_cache.h"
#include "settings/settings.h"

namespace leafd {

// One row of a node's table of schemes. A scheme that is off is there too, and answers `disabled`.
struct SchemeEntry {
  const SchemeKind& kind;
  std::unique_ptr<Scheme> scheme;
  bool is_on = true;
};

// What the pages, the metrics and `leafd recover` may see of the segment scheme. While that scheme
// is off, it has no tags.
struct SegmentState {
  SegmentCache cache;
  GuardEvents guard_events{};
  std::map<std::string, std::shared_ptr<const Marks>> marks{};  // By the name of their file.
  Scheme* scheme =
      nullptr;  // Unlike the entry in the node's table, it also serves the tags of codes.
};

// A connection to one place that keeps counters, for a command to use.
struct CounterStore {
  CounterLocation location;
  std::shared_ptr<TagStore> tags;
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

  // Locks the state directory until this node is destroyed. If another process holds the lock, the
  // error message ends with the advice in `remedy`.
  Status claim_state_dir(std::string_view remedy);
  // Opens every scheme of the catalog. The state directory must have been claimed.
  Status start();
  // Ends the schemes and their threads. No request may still be waiting.
  void stop() { schemes_.clear(); }

  const Settings& settings() const { return settings_; }
  const std::vector<SchemeEntry>& schemes() const { return schemes_; }
  SegmentState& segments() { return segments_; }
  // The health of the first scheme that is on and needs a store. It takes constant time.
  Status readiness() const { return readiness_(); }

  // The one thread for the deadlines and retries of all schemes. Its jobs must not block.
  Worker& timer() { return timer_; }

  const BackendPointer& db() const { return db_; }
  // The backends that keep the segment counters: none if segments are off, one for each ticket
  // server, and otherwise exactly one.
  const std::vector<BackendPointer>& counter_backends() const { return counter_backends_; }
  // Opens the counters of one of those.
  Result<TagStoreFactory> open_counters(Backend& backend) const;
  // These three fail with `disabled` if the settings name no such store.
  Result<std::vector<CounterStore>> open_counter_stores();
  const Result<BackendPointer>& registry() const { return registry_; }
  const Result<BackendPointer>& redis() const { return redis_; }

 private:
  Status open_backends();

  // The order matters: members are destroyed from last to first, and each uses those above it.
  Settings settings_;
  std::optional<StateDirLock> state_dir_lock_;
  BackendPointer db_;
  std::vector<BackendPointer> counter_backends_;
  Result<BackendPointer> registry_;
  Result<BackendPointer> redis_;
  Worker timer_;
  SegmentState segments_{SegmentCache(settings_.segment)};
  std::vector<SchemeEntry> schemes_;
  std::function<Status()> readiness_ = [] { return Status(); };
};

Error segments_off();

// The settings cannot check this, because they do not know the catalog.
Status check_token_schemes(const std::vector<Token>& tokens);

// Lists the tags for a command. If the tables have just been created, a dump may still be loading,
// so it waits for as long as a node would.
Result<std::vector<TagRow>> list_when_settled(TagStore& store);

}  // namespace leafd
