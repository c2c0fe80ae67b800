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

std::int64_t Tag::next() const {
  return block_->next();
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
  return Cursor(block_->make_own_block());
}

Cursor::Cursor(std::unique_ptr<library::OwnBlock> block) : block_(std::move(block)) {}
Cursor::Cursor(Cursor&& other) noexcept = default;
Cursor& Cursor::operator=(Cursor&& other) noexcept = default;
Cursor::~Cursor() = default;

std::int64_t Cursor::next() {
  return block_->next();
}

}  // namespace leafd
