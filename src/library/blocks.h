#pragma once

#include "library/hosted_node.h"

// A handle takes IDs from the node's buffer a block at a time, so that most draws need no lock. A
// block is dropped when the epoch changes. That is how a handle notices a fork, and within a second
// whatever the node has noticed: a deleted tag, a lower limit, strict order or a loss.
namespace leafd::library {

// Two threads that write to the same cache line slow each other down. Some processors fetch lines
// in pairs.
inline constexpr std::size_t two_cache_lines = 128;

// Takes blocks from the node for one handle, and chooses their size. It is not thread-safe.
class BlockSource {
 public:
  static constexpr std::int64_t largest_block = 65'536;

  BlockSource(std::shared_ptr<HostedNode> node, std::string tag)
      : node_(std::move(node)), tag_(std::move(tag)) {}

  // Returns a block that is good for `epoch`, or nothing if the node has too few IDs at hand.
  std::optional<Range> next_block(std::uint64_t epoch);
  // Call this after dropping a block. It makes the next one small again.
  void start_over();

  // Any thread may call these two.
  const std::shared_ptr<HostedNode>& node() const { return node_; }
  const std::string& tag() const { return tag_; }

 private:
  const std::shared_ptr<HostedNode> node_;
  const std::string tag_;
  std::uint64_t epoch_ = Epoch::forked;
  std::int64_t drawn_in_epoch_ = 0;
  Ids rest_;  // What the node gave beyond the first range.
};

// The state of a Tag. It is thread-safe.
//
// Each draw takes a ticket from a counter that never goes back. A block is valid for one run of
// tickets, which no other block shares, and gives each of them an ID of its own.
class alignas(two_cache_lines) SharedBlock {
 public:
  SharedBlock(const std::shared_ptr<HostedNode>& node, const std::string& tag)
      : current_epoch_(node->epoch()), source_(node, tag) {}

  std::int64_t next() {
    const std::optional<std::int64_t> id = try_next();
    return id ? *id : next_from_new_block();
  }
  Ids take(std::int64_t count);
  // Returns a source of the same tag, for a cursor.
  std::unique_ptr<BlockSource> make_source() const;

 private:
  // `end_` works as a sequence lock. It is 0 while the block is replaced, and no value but 0 occurs
  // twice. So if it is the same afterwards, the values that were read all belong to one block. That
  // block was published before the ticket was taken, so the ticket is not below its run.
  std::optional<std::int64_t> try_next() {
    const std::uint64_t end = end_.load(std::memory_order_acquire);
    const std::uint64_t ticket = tickets_.fetch_add(1, std::memory_order_relaxed);
    const std::uint64_t id =
        base_.load(std::memory_order_acquire) + ticket * stride_.load(std::memory_order_acquire);
    const bool is_current =
        epoch_.load(std::memory_order_acquire) == current_epoch_.load(std::memory_order_relaxed);
    if (ticket >= end || !is_current || end != end_.load(std::memory_order_relaxed)) return {};
    return static_cast<std::int64_t>(id);
  }
  std::int64_t next_from_new_block();
  void publish(const Range& block, std::uint64_t epoch);

  // The block changes only under the mutex. The arithmetic on `base_` wraps around on purpose.
  const std::atomic<std::uint64_t>& current_epoch_;
  std::atomic<std::uint64_t> epoch_ = Epoch::forked;
  std::atomic<std::uint64_t> base_ = 0;  // What the ID of ticket 0 would be.
  std::atomic<std::uint64_t> stride_ = 1;
  std::atomic<std::uint64_t> end_ = 0;  // The first ticket beyond the block.

  alignas(two_cache_lines) std::atomic<std::uint64_t> tickets_ = 0;
  std::mutex mutex_;
  BlockSource source_;
};

}  // namespace leafd::library
