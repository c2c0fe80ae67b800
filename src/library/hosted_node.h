#pragma once

#include <atomic>
#include <cstdint>

#include "node/node.h"

namespace leafd::library {

// A number that tells a draw, in one load, whether the IDs that it holds may still be used. The
// node advances it every second, and the kernel sets it to `forked_epoch` in a child process.
// Unlike a fork handler, that works however the child was made.
using Epoch = std::atomic<std::uint64_t>;
inline constexpr std::uint64_t forked_epoch = 0;

// A Node that runs inside someone else's program. The public handles share its ownership.
//
// It is thread-safe. Failures leave it as leafd::Exception, because they go straight to the caller.
class HostedNode {
 public:
  static std::shared_ptr<HostedNode> start(const std::vector<Assignment>& settings);

  const Epoch& epoch() const { return *epoch_; }
  // Call this before taking any lock: in a forked child, a thread that is gone may be holding it.
  void refuse_if_forked() const;

  // The first returns only IDs that are buffered, so never those of a tag with strict order. The
  // second waits for a refill if it has to.
  std::optional<Ids> try_draw(const std::string& tag, std::int64_t count) const;
  Ids draw(const std::string& tag, std::int64_t count) const;

 private:
  explicit HostedNode(std::shared_ptr<Epoch> epoch) : epoch_(std::move(epoch)) {}
  Status open(const std::vector<Assignment>& assignments);
  static void stop(HostedNode* hosted);

  const std::shared_ptr<Epoch> epoch_;  // It has a page of its own, which its deleter unmaps.
  std::unique_ptr<Node> node_;
  std::optional<Task> ticker_;
};

[[noreturn]] void throw_exception(const Error& error);

// Sends leafd's log to the host's handler. All allocators share the level that was set last.
void start_host_log(spdlog::level::level_enum level);

}  // namespace leafd::library
