#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/replaceable.h"

namespace leafd {

// The `segment.*` settings that the cache follows. docs/settings.md explains them.
struct SegmentOptions {
  std::chrono::milliseconds wait{2000};
  std::chrono::seconds refresh{5};
  std::chrono::seconds keep{60};
  std::int64_t default_step = 1000;
  bool adaptive = true;
  std::int64_t max_step = 1'000'000;
  bool prefetch = true;
  std::vector<std::string> preload{};
  bool strict_order = false;
  std::int64_t safety_gap = 10'000'000;
  bool clock_floor = false;
  bool marks_only = false;
  std::chrono::milliseconds max_skew{1000};
  bool auto_create = false;
  std::int64_t auto_create_limit = 10'000;
  std::int64_t max_waiting = 20'000;
  std::int64_t workers = 4;
  // The IDs of these tags run from 1 to a limit, whatever their rows allow. Codes need that.
  Replaceable<std::map<std::string, std::int64_t>> id_limits{};

  std::optional<std::int64_t> id_limit_of(const std::string& tag) const {
    return id_limits.read([&](const auto& limits) {
      return limits.contains(tag) ? std::optional(limits.at(tag)) : std::nullopt;
    });
  }
};

}  // namespace leafd
