#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "schemes/segment/cached_tag.h"

namespace leafd {

// A tag, with its lock and what the cache keeps about it.
struct TagEntry : CachedTag {
  using CachedTag::CachedTag;

  // These two take the lock.
  TagVitals read_vitals() {
    const std::lock_guard lock(mutex);
    return vitals();
  }
  TagStatus read_status() {
    const std::lock_guard lock(mutex);
    return status();
  }

  std::mutex mutex;  // Guards the tag and the rest of these fields.
  // When the store last had this tag. It is long_ago for a name that has only been asked for.
  Time last_seen = long_ago;
  Time alarm = never;                // The time for which the cache has set an alarm.
  bool is_counted_with_ids = false;  // The cache counts it among the tags that have buffered IDs.
  // A removed entry must not be used, because a new one may stand for its name. Reading this needs
  // no lock, but only the lock keeps it from changing.
  std::atomic<bool> is_removed = false;
};
using TagPointer = std::shared_ptr<TagEntry>;

// Finds tags by name, and keeps at most one live entry for each name. SegmentCache owns it. It is
// thread-safe.
//
// Most lookups take no lock: they search an immutable snapshot, to which each thread keeps a
// reference. A new tag is kept in a small map, under a lock, until the next snapshot includes it.
class TagDirectory {
 public:
  // In order of name. It may hold entries that have been removed since it was made.
  using Snapshot = std::vector<TagPointer>;

  // Returns null for a name that has no entry.
  TagPointer find(std::string_view name) const;
  // Adds `entry`, unless its name already has one. Returns the entry that the name now has.
  TagPointer add(TagPointer entry);
  // Includes the entry in the next snapshot. Call it once the store is known to have the tag.
  void confirm(const TagPointer& entry);
  // The caller holds the entry's lock.
  void remove(TagEntry& entry);
  // The number of entries, confirmed or not.
  std::int64_t size() const { return size_; }

  // All confirmed tags. If those have changed, it makes a new snapshot, which takes time in
  // proportion to their number. So it is not for the threads that serve requests.
  std::shared_ptr<const Snapshot> snapshot();

 private:
  TagPointer find_locked(std::string_view name) const;

  std::atomic<std::int64_t> size_ = 0;
  std::atomic<const Snapshot*> current_address_ = nullptr;  // Tells a thread that its copy is old.

  mutable std::mutex mutex_;  // Never held for more than one lookup or insertion.
  std::shared_ptr<const Snapshot> current_ = std::make_shared<Snapshot>();
  std::map<std::string_view, TagPointer> newcomers_;
  Snapshot newly_confirmed_;
  bool has_changed_ = false;

  std::mutex snapshot_mutex_;  // Taken before mutex_.
  // Old snapshots that threads still refer to. They are freed here, and not during a request.
  std::vector<std::shared_ptr<const Snapshot>> superseded_;
};

}  // namespace leafd
