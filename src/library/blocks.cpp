#include "library/blocks.h"

namespace leafd::library {

std::optional<Range> BlockSource::next_block(std::uint64_t epoch) {
  if (std::exchange(epoch_, epoch) != epoch) start_over();
  if (rest_.empty()) {
    // The end of an epoch wastes what is left of a block, so this wastes at most a sixteenth of the
    // IDs, and none for a handle that draws fewer than 32 a second.
    const std::int64_t size = std::clamp<std::int64_t>(drawn_in_epoch_ / 16, 1, largest_block);
    std::optional<Ids> ids = node_->try_draw(tag_, size);
    if (!ids) return {};
    rest_ = std::move(*ids);
    drawn_in_epoch_ += size;
  }
  const Range block = rest_.front();
  rest_.erase(rest_.begin());
  return block;
}

void BlockSource::start_over() {
  drawn_in_epoch_ = 0;
  rest_.clear();
}

std::int64_t SharedBlock::next_from_new_block() {
  source_.node()->refuse_if_forked();
  {
    const std::lock_guard lock(mutex_);
    if (std::int64_t id = 0; tickets_.try_draw(id)) return id;  // Another thread was first.
    const std::uint64_t epoch = *tickets_.current_epoch;
    if (const std::optional<Range> block = source_.next_block(epoch)) {
      if (block->count > 1)
        publish({block->first + block->stride, block->count - 1, block->stride}, epoch);
      return block->first;
    }
  }
  return take(1).front().first;
}

Ids SharedBlock::take(std::int64_t count) {
  source_.node()->refuse_if_forked();
  // Threads wait without the mutex, so that those of a strict tag can share one reservation.
  Ids ids = source_.node()->draw(source_.tag(), count);
  // The block's IDs may be lower than these, and each thread's IDs must rise.
  const std::lock_guard lock(mutex_);
  tickets_.end = 0;
  source_.start_over();
  return ids;
}

void SharedBlock::publish(const Range& block, std::uint64_t epoch) {
  tickets_.end = 0;
  // The jump goes past the former block's run of tickets, however few of them were taken.
  const std::uint64_t first_ticket = tickets_.taken += BlockSource::largest_block;
  const auto stride = static_cast<std::uint64_t>(block.stride);
  tickets_.base = static_cast<std::uint64_t>(block.first) - first_ticket * stride;
  tickets_.stride = stride;
  tickets_.epoch = epoch;
  tickets_.end = first_ticket + static_cast<std::uint64_t>(block.count);
}

std::unique_ptr<BlockSource> SharedBlock::make_source() const {
  return std::make_unique<BlockSource>(source_.node(), source_.tag());
}

}  // namespace leafd::library
