#pragma once

#include <functional>

#include "base/latencies.h"
#include "schemes/segment/double_buffer.h"
#include "schemes/segment/tag_row.h"

// What the cache tells about itself, for pages and metrics. Counts run from the node's start.
namespace leafd {

struct Counts {
  std::int64_t issued = 0;  // IDs.
  std::int64_t waits = 0;   // Requests that found too few IDs.
  std::int64_t errors = 0;  // Requests that got none.
};

struct TagStatus {
  TagRow row;  // As last seen.
  DoubleBuffer buffer;
  Counts counts;
  bool is_strict = false;
  std::int64_t range_size = 0;
  std::int64_t step_for_no_waits = 0;  // The step to advise, or 0 if the present one will do.
  Status last_refill;

  // The IDs that no node has reserved yet.
  std::int64_t headroom() const {
    return std::max<std::int64_t>(
        0, highest_id(row.options) - std::max<std::int64_t>(row.max_id, 1) + 1);
  }
};

// Selects one page of the tags that match, in order of name.
struct TagSearch {
  // A tag is used once this node has been asked for it.
  std::function<bool(std::string_view name, bool is_used)> matches;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

struct TagPage {
  std::vector<TagStatus> tags;
  std::int64_t matches = 0;  // On all pages.
};

struct CacheStatus {
  Status store;  // Whether it answered the last listing.
  std::int64_t tags = 0;
  std::int64_t waits = 0;    // Requests that have had to wait.
  std::int64_t waiting = 0;  // Requests that are waiting now.
  Latencies reservations;
  std::int64_t failed_reservations = 0;
};

}  // namespace leafd
