#pragma once

#include "base/worker.h"
#include "settings/settings.h"
#include "stores/backend.h"

namespace leafd {

// A backend that keeps something which a restore could make repeat, and what it keeps.
struct GuardedBackend {
  BackendPointer backend;
  bool has_serials = false;
  std::vector<std::string> serials{};  // The names of those that have stamps, which Redis's lack.

  guard::MarkScope scope() const;
  std::string description() const;
  // Null with segment.marks_only.
  Result<RecordStorePointer> open_records(const Settings& settings, bool may_create) const;
};

// The guard of one such backend in a running node, and the thread that polls the store for it.
class RunningGuard {
 public:
  // The node must own its state directory.
  static Result<std::unique_ptr<RunningGuard>> start(const GuardedBackend& store,
                                                     const Settings& settings, std::string address);
  RunningGuard(guard::Guard::Options options, std::unique_ptr<guard::Marks> marks,
               RecordStorePointer records, guard::TagTable tags)
      : guard(std::move(options), std::move(marks), std::move(records), std::move(tags)) {}
  // Tells the store that the node has stopped, so no scheme may be left by then.
  ~RunningGuard();

  // Starts no further poll, and wakes no further listing.
  void cancel();

  guard::Guard guard;

 private:
  Task poller_{[this] { return guard.poll(); }};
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
