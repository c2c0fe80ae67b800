#pragma once

#include "base/latencies.h"
#include "schemes/scheme.h"
#include "schemes/segment/tag_row.h"

// What the cache tells about itself, for pages and metrics. Counts run from the node's start.
namespace leafd {

struct Counts {
  std::int64_t issued = 0;  // IDs.
  std::int64_t waits = 0;   // Requests that found too few IDs.
  std::int64_t errors = 0;  // Requests that got none.
};

// The figures by which tags are compared. They are cheap enough to read for every tag.
struct TagVitals {
  Counts counts;
  double rate = 0;  // IDs a second.
  std::int64_t buffered = 0;
  std::int64_t step = 0;
  std::int64_t advised_step = 0;  // 0 if the present one will do.
  std::int64_t highest = 0;       // The highest ID that it may issue.
  std::int64_t headroom = 0;      // The IDs that no node has reserved yet.
  bool is_strict = false;
  bool is_in_use = false;     // It has issued IDs in the last minute.
  bool has_problem = false;   // It cannot be refilled.
  bool would_refuse = false;  // It has no IDs, and none will come.

  // The time assumes that this node is the only one.
  Supply supply() const {
    const std::int64_t left = saturating_sum(headroom, buffered);
    return {left, highest,
            rate > 0 ? std::optional(static_cast<double>(left) / rate) : std::nullopt,
            "raise its id_limit, or move to a new tag"};
  }
};

struct TagStatus : TagVitals {
  TagRow row;             // As last seen.
  Range active;           // It is empty if there is none, as is the standby.
  std::int64_t used = 0;  // Of the active range.
  Range standby;
  std::int64_t range_size = 0;
  Status last_refill;

  Status access() const {
    if (!would_refuse) return {};
    TRY(check_row(row));
    return headroom == 0 ? exhausted(row) : last_refill;
  }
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
