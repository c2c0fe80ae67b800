#pragma once

#include "leafd/allocator.h"
#include "library/hosted_node.h"

// A handle takes IDs from the node's buffer a block at a time, so that most draws need no lock. A
// block is dropped when the epoch changes. That is how a handle notices a fork, and within a second
// whatever the node has noticed: a deleted tag, a lower limit, strict order or a loss.
namespace leafd::library {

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

// The state of a Tag, which replaces the block that its tickets stand for. It is thread-safe.
class SharedBlock {
 public:
  SharedBlock(const std::shared_ptr<HostedNode>& node, const std::string& tag)
      : source_(node, tag) {
    tickets_.current_epoch = &node->epoch();
  }

  Tickets& tickets() { return tickets_; }
  // For a draw whose ticket gave no ID.
  std::int64_t next_from_new_block();
  Ids take(std::int64_t count);
  // Returns a source of the same tag, for a cursor.
  std::unique_ptr<BlockSource> make_source() const;

 private:
  void publish(const Range& block, std::uint64_t epoch);

  Tickets tickets_{};  // Its block changes only under the mutex.
  std::mutex mutex_;
  BlockSource source_;
};

}  // namespace leafd::library
