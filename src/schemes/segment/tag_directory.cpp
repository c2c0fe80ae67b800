#include "schemes/segment/tag_directory.h"

#include <algorithm>

namespace leafd {
namespace {

std::string_view name_of(const TagPointer& entry) {
  return entry->name();
}

TagPointer find_in(const TagDirectory::Snapshot& snapshot, std::string_view name) {
  const auto found = std::ranges::lower_bound(snapshot, name, {}, name_of);
  const bool is_live = found != snapshot.end() && name_of(*found) == name && !(*found)->is_removed;
  return is_live ? *found : nullptr;
}

}  // namespace

TagPointer TagDirectory::find(std::string_view name) const {
  // While this reference lasts, no other snapshot, of any directory, can have the same address.
  thread_local std::shared_ptr<const Snapshot> known;
  if (known && known.get() == current_address_) {
    if (TagPointer entry = find_in(*known, name)) return entry;
  }
  const std::lock_guard lock(mutex_);
  known = current_;
  return find_locked(name);
}

TagPointer TagDirectory::find_locked(std::string_view name) const {
  const auto newcomer = newcomers_.find(name);
  return newcomer != newcomers_.end() ? newcomer->second : find_in(*current_, name);
}

TagPointer TagDirectory::add(TagPointer entry) {
  const std::lock_guard lock(mutex_);
  if (TagPointer existing = find_locked(entry->name())) return existing;
  ++size_;
  newcomers_.emplace(entry->name(), entry);
  return entry;
}

void TagDirectory::confirm(const TagPointer& entry) {
  const std::lock_guard lock(mutex_);
  newly_confirmed_.push_back(entry);
  has_changed_ = true;
}

void TagDirectory::remove(TagEntry& entry) {
  const std::lock_guard lock(mutex_);
  entry.is_removed = true;
  --size_;
  newcomers_.erase(entry.name());
  has_changed_ = has_changed_ || entry.last_seen != long_ago;
}

std::shared_ptr<const TagDirectory::Snapshot> TagDirectory::snapshot() {
  const std::lock_guard snapshot_lock(snapshot_mutex_);
  std::erase_if(superseded_, [](const auto& old) { return old.use_count() == 1; });
  std::unique_lock lock(mutex_);
  if (!std::exchange(has_changed_, false)) return current_;
  Snapshot added = std::exchange(newly_confirmed_, {});
  lock.unlock();

  // Only this function changes current_, so it may read that without mutex_.
  auto next = std::make_shared<Snapshot>();
  std::ranges::sort(added, {}, name_of);
  std::ranges::merge(*current_, added, std::back_inserter(*next), {}, name_of, name_of);
  std::erase_if(*next, [](const TagPointer& entry) { return entry->is_removed.load(); });

  lock.lock();
  superseded_.push_back(std::exchange(current_, next));
  current_address_ = next.get();
  lock.unlock();
  for (const TagPointer& entry : added) {
    const std::lock_guard brief_lock(mutex_);
    if (!entry->is_removed) newcomers_.erase(entry->name());
  }
  return next;
}

}  // namespace leafd
