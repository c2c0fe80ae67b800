#pragma once

#include <map>
#include <string>

#include "base/wait_queue.h"

namespace leafd::serial {

inline constexpr std::int64_t day_seconds = 86'400;

// The format of one name's serials: a prefix, the period's local time, and a counter from 1. Until
// append() writes it as text, a serial is a single number: period * radix() + counter, with periods
// counted from 1970.
struct Format {
  std::string prefix;
  std::int64_t period_seconds = 1;
  int width = 4;
  std::int64_t utc_offset_seconds = 0;

  bool is_daily() const { return period_seconds == day_seconds; }
  std::int64_t radix() const;
  std::int64_t per_period() const { return radix() - 1; }
  // How many periods serials may run ahead of the clock. This must not become a setting: after a
  // loss of data, serials resume above whatever any node, of any release, may have borrowed.
  std::int64_t periods_to_borrow() const { return is_daily() ? 0 : 3; }

  void append(std::int64_t serial, std::string& text) const;
};

// The `serial.*` settings.
struct Options {
  Format usual;
  std::map<std::string, Format, std::less<>> formats;
  WaitLimits wait;
};

}  // namespace leafd::serial
