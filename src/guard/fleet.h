#pragma once

#include "base/clock.h"
#include "guard/records.h"

namespace leafd::guard {

// The nodes of one store, as their heartbeats showed them at one moment.
struct Fleet {
  std::vector<Heartbeat> nodes;
  std::int64_t now_ms = 0;  // That moment by the store's clock, and by ours.
  Time read_at = long_ago;

  std::string_view state_of(const Presence& node) const {
    if (node.is_stopped) return "stopped";
    return now_ms - node.at_ms <= 3 * node.interval_ms ? "running" : "silent";
  }
};

}  // namespace leafd::guard
