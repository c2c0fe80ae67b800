#pragma once

#include "base/worker.h"
#include "settings/settings.h"
#include "stores/backend.h"

namespace leafd {

class Node;

// A backend that keeps something which a restore could make repeat, and what it keeps.
struct GuardedBackend {
  BackendPointer backend;
  bool has_serials = false;
  std::vector<std::string> serials{};  // The names of those that have stamps, which Redis's lack.

  guard::MarkScope scope() const;
  std::string description() const;
};

// The connections of a command or a guard to one such backend.
struct OpenStore {
  const GuardedBackend& guarded;
  const Settings& settings;
  RecordStorePointer records;      // Null with segment.marks_only.
  std::shared_ptr<TagStore> tags;  // Null if the backend keeps none.
};

Result<OpenStore> open_store(Node& node, const GuardedBackend& guarded, bool may_create);

// The guard of one such backend in a running node, with the thread that polls the store for it.
class RunningGuard final : public guard::Guard {
 public:
  // The node must own its state directory.
  static Result<std::unique_ptr<RunningGuard>> start(Node& node, const GuardedBackend& guarded);
  using Guard::Guard;
  // Tells the store that the node has stopped, so no scheme may be left by then.
  ~RunningGuard();

  // Starts no further poll, and wakes no further listing.
  void cancel();

 private:
  Task poller_{[this] { return poll(); }};
};

guard::Counters to_counters(const std::vector<TagRow>& rows);

// Adds a tag that the store has lost, just below its mark, which must already be in its stamp. The
// tag then skips its gap even if the break has ended.
Status put_back(TagStore& tags, const std::string& tag, const guard::Mark& mark);

// Calls `read` until it no longer fails with `settling`, for a few seconds at most.
template <typename Read>
std::invoke_result_t<Read> when_settled(Read read) {
  for (const Time deadline = Clock::now() + 4s;; std::this_thread::sleep_for(50ms)) {
    std::invoke_result_t<Read> outcome = read();
    if (!outcome.failed_with(ErrorCode::settling) || Clock::now() > deadline) return outcome;
  }
}

}  // namespace leafd
