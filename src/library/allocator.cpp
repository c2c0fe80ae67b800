#include "leafd/allocator.h"

#include "base/text.h"
#include "library/blocks.h"

namespace leafd {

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
    : block_(std::move(block)), tickets_(&block_->tickets()) {}

std::int64_t Tag::next_from_new_block() const {
  return block_->next_from_new_block();
}

std::vector<std::int64_t> Tag::take(std::int64_t count) const {
  constexpr std::int64_t largest_count = 1'000'000;
  if (count < 0 || count > largest_count)
    library::throw_exception({ErrorCode::bad_request, "count must be from 0 to {}", largest_count});
  std::vector<std::int64_t> ids;
  if (count == 0) return ids;
  ids.reserve(static_cast<std::size_t>(count));
  for (const Range& range : block_->take(count)) {
    for (std::int64_t i = 0; i < range.count; ++i) ids.push_back(range.first + i * range.stride);
  }
  return ids;
}

Cursor Tag::cursor() const {
  return Cursor(block_->make_source());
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
  const library::HostedNode& node = *source_->node();
  node.refuse_if_forked();
  const std::uint64_t epoch = node.epoch();
  block_ = {};
  const std::optional<Range> at_hand = source_->next_block(epoch);
  const Range ids = at_hand ? *at_hand : node.draw(source_->tag(), 1).front();
  block_ = {ids.first, ids.last(), ids.stride, epoch, &node.epoch()};
  return ids.first;
}

}  // namespace leafd
