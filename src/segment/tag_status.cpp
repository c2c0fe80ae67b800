// The cache's reports on itself.

#include "segment/tag_status.h"

#include "segment/segment_cache.h"

namespace leafd {

CacheStatus SegmentCache::status() const {
  return {.store = listing_,
          .tags = std::ssize(by_name_),
          .waiting = waiting_,
          .counts = counts_,
          .reservations = reservations_,
          .failed_reservations = failed_reservations_};
}

bool SegmentCache::continue_search(const TagSearch& search, TagPage& page) const {
  constexpr int tags_per_call = 300;
  auto entry = by_name_.lower_bound(page.next);
  for (int seen = 0; entry != by_name_.end() && seen < tags_per_call; ++entry, ++seen) {
    const auto& [name, tag] = *entry;
    if (!search.matches(name, tag->counts.waits + tag->counts.errors > 0)) continue;
    if (page.matches++ < search.offset || std::ssize(page.tags) == search.limit) continue;

    const bool needs_step = tag->step_for_no_waits > tag->row.step && !tag->is_strict;
    page.tags.push_back({.row = tag->row,
                         .buffer = tag->buffer,
                         .counts = tag->counts,
                         .is_strict = tag->is_strict,
                         .range_size = tag->reservation.size,
                         .step_for_no_waits = needs_step ? tag->step_for_no_waits : 0,
                         .failure = tag->failure});
    page.tags.back().row.name = name;
  }
  if (entry == by_name_.end()) return false;
  page.next = entry->first;
  return true;
}

}  // namespace leafd
