// A handle takes IDs from the node's buffer a block at a time, so that most draws need no lock. A
// block is dropped when the epoch changes. That is how a handle notices a fork, and within a second
// whatever the node has noticed: a deleted tag, a lower limit, strict order or a loss.
#include "leafd/allocator.h"

#include "base/text.h"
#include "library/hosted_node.h"

namespace leafd {
namespace library {

// Takes blocks from the node for one handle, and chooses their size. Any thread may read the
// constants, but the functions are not thread-safe.
class BlockSource {
 public:
  static constexpr std::int64_t largest_block = 65'536;

  BlockSource(std::shared_ptr<HostedNode> own_node, std::string own_tag)
      : node(std::move(own_node)), tag(std::move(own_tag)) {}

  // Returns a block that is good for `epoch`, or nothing if the node has too few IDs at hand.
  std::optional<Range> next_block(std::uint64_t epoch) {
    if (std::exchange(epoch_, epoch) != epoch) start_over();
    if (rest_.empty()) {
      // The end of an epoch wastes what is left of a block, so this wastes at most a sixteenth of
      // the IDs, and none for a handle that draws fewer than 32 a second.
      const std::int64_t size = std::clamp<std::int64_t>(drawn_in_epoch_ / 16, 1, largest_block);
      std::optional<Ids> ids = node->try_draw(tag, size);
      if (!ids) return {};
      rest_ = std::move(*ids);
      drawn_in_epoch_ += size;
    }
    const Range block = rest_.front();
    rest_.erase(rest_.begin());
    return block;
  }

  // Call this after dropping a block. It makes the next one small again.
  void start_over() {
    drawn_in_epoch_ = 0;
    rest_.clear();
  }

  const std::shared_ptr<HostedNode> node;
  const std::string tag;

 private:
  std::uint64_t epoch_ = forked_epoch;
  std::int64_t drawn_in_epoch_ = 0;
  Ids rest_;  // What the node gave beyond the first range.
};

// The state that the copies of a Tag share.
class SharedBlock {
 public:
  SharedBlock(const std::shared_ptr<HostedNode>& node, const std::string& tag) : source(node, tag) {
    tickets.current_epoch = &node->epoch();
  }

  Ids take(std::int64_t count) {
    source.node->refuse_if_forked();
    // Threads wait without the mutex, so that those of a strict tag can share one reservation.
    Ids ids = source.node->draw(source.tag, count);
    // The block's IDs may be lower than these, and each thread's IDs must rise.
    const std::lock_guard lock(mutex);
    tickets.end = 0;
    source.start_over();
    return ids;
  }

  // Replaces the block that the tickets stand for. The caller holds the mutex.
  void publish(const Range& block, std::uint64_t epoch) {
    tickets.end = 0;
    // The jump goes past the former block's run of tickets, however few of them were taken.
    const std::uint64_t first_ticket = tickets.taken += BlockSource::largest_block;
    const auto stride = static_cast<std::uint64_t>(block.stride);
    tickets.base = static_cast<std::uint64_t>(block.first) - first_ticket * stride;
    tickets.stride = stride;
    tickets.epoch = epoch;
    tickets.end = first_ticket + static_cast<std::uint64_t>(block.count);
  }

  Tickets tickets{};
  std::mutex mutex;  // Guards the source, and any change of the tickets' block.
  BlockSource source;
};

}  // namespace library

Allocator::Allocator(const std::vector<Setting>& settings) {
  // A library should be quiet while all is well.
  std::vector<Assignment> assignments{{"log.level", "warn", "the defaults"}};
  for (const auto& [key, value] : settings)
    assignments.push_back({key, value, "the allocator's settings"});
  node_ = library::HostedNode::start(assignments);
}

Tag Allocator::tag(const std::string& name) const {
  if (const Status valid = check_name(name); !valid) library::throw_exception(valid.error());
  return Tag(std::make_shared<library::SharedBlock>(node_, name));
}

Tag::Tag(std::shared_ptr<library::SharedBlock> block)
    : block_(std::move(block)), tickets_(&block_->tickets) {}

std::int64_t Tag::next_from_new_block() const {
  block_->source.node->refuse_if_forked();
  {
    const std::lock_guard lock(block_->mutex);
    if (std::int64_t id = 0; tickets_->try_draw(id)) return id;  // Another thread was first.
    const std::uint64_t epoch = *tickets_->current_epoch;
    if (const std::optional<Range> ids = block_->source.next_block(epoch)) {
      if (ids->count > 1)
        block_->publish({ids->first + ids->stride, ids->count - 1, ids->stride}, epoch);
      return ids->first;
    }
  }
  return block_->take(1).front().first;
}

std::vector<std::int64_t> Tag::take(std::int64_t count) const {
  constexpr std::int64_t largest_count = 1'000'000;
  if (count < 0 || count > largest_count)
    library::throw_exception(bad_request("count must be from 0 to {}", largest_count));
  std::vector<std::int64_t> ids;
  if (count == 0) return ids;
  ids.reserve(static_cast<std::size_t>(count));
  for (const Range& range : block_->take(count)) {
    for (std::int64_t i = 0; i < range.count; ++i) ids.push_back(range.first + i * range.stride);
  }
  return ids;
}

Cursor Tag::cursor() const {
  return Cursor(std::make_unique<library::BlockSource>(block_->source.node, block_->source.tag));
}

Cursor::Cursor(std::unique_ptr<library::BlockSource> source) : source_(std::move(source)) {}

// The other cursor loses its block, so that the two cannot draw the same IDs.
Cursor::Cursor(Cursor&& other) noexcept
    : block_(std::exchange(other.block_, {})), source_(std::move(other.source_)) {}

Cursor& Cursor::operator=(Cursor&& other) noexcept {
  block_ = std::exchange(other.block_, {});
  source_ = std::move(other.source_);
  return *this;
}

Cursor::~Cursor() = default;

std::int64_t Cursor::next_from_new_block() {
  const library::HostedNode& node = *source_->node;
  node.refuse_if_forked();
  const std::uint64_t epoch = node.epoch();
  block_ = {};
  const std::optional<Range> at_hand = source_->next_block(epoch);
  const Range ids = at_hand ? *at_hand : node.draw(source_->tag, 1).front();
  block_ = {ids.first, ids.last(), ids.stride, epoch, &node.epoch()};
  return ids.first;
}

}  // namespace leafd
