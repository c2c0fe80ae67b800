#pragma once

#include "base/wait_queue.h"
#include "schemes/snowflake/layout.h"

namespace leafd::snowflake {

// The settings of one time-based scheme, snowflake or uid. docs/settings.md explains them.
struct Options {
  std::string scheme = "snowflake";
  Layout layout = leaf_layout;
  std::int64_t datacenter = 0;
  std::int64_t max_borrow_ms = 1000;  // How far IDs may run ahead of the clock.
  std::int64_t lease_ms = 10'000;
  std::int64_t max_skew_ms = 5000;
  WaitLimits wait{};
};

}  // namespace leafd::snowflake
