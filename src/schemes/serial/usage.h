#pragma once

#include <mutex>

#include "schemes/scheme.h"
#include "schemes/serial/format.h"

namespace leafd::serial {

// Follows how far one name's counter has got in its period, for the dashboard. Thread-safe.
class Usage {
 public:
  // `last` is the highest serial that the store was seen to have, of which this node has just
  // issued `count`.
  void note(const Format& format, std::int64_t last, std::int64_t count = 0) {
    const std::lock_guard lock(mutex_);
    issued_ += count;
    stop_ = {};
    if (first_ms_ == 0 || last / format.radix() > last_ / format.radix()) {
      first_ = last;
      first_ms_ = unix_ms();
    }
    last_ = std::max(last_, last);
  }

  // Redis shows that a serial is stopped only by refusing it. An operator may have resumed it
  // since, so that counts for only a minute.
  void note_stop(const Error& refusal) {
    const std::lock_guard lock(mutex_);
    stop_ = refusal;
    stopped_until_ = Clock::now() + 1min;
  }

  CounterStatus status(const Format& format) const {
    const std::lock_guard lock(mutex_);
    const std::int64_t now = unix_ms() / 1000;
    if (!stop_ && Clock::now() < stopped_until_) return {stop_, issued_};
    // A counter that starts again every second does not run out, and only makes callers wait.
    // A counter that can grow has no end in sight.
    if (first_ms_ == 0 || format.period == Period::second || last_ >= WideNumber::base)
      return {.issued = issued_};
    const std::int64_t period = std::max(format.period_at(now), last_ / format.radix());
    const std::int64_t used = std::max<std::int64_t>(last_ - period * format.radix(), 0);
    Supply supply{format.per_period() - used, format.per_period(), {}, remedy_for_shortage(format)};

    // The counter is shared, so this is the rate of all nodes. A few serials make no trend.
    const std::int64_t watched = std::max<std::int64_t>(now - first_ms_ / 1000, 60);
    if (used > 0 && last_ - first_ >= 10) {
      const std::int64_t lasts = supply.left * watched / (last_ - first_);
      if (now + lasts < format.start_of(period + 1)) supply.seconds_left = lasts;
    }
    return {.issued = issued_, .supply = supply};
  }

 private:
  mutable std::mutex mutex_;
  std::int64_t issued_ = 0;
  std::int64_t last_ = 0;
  std::int64_t first_ = 0;  // The first serial that was noted in the period of the last, and when.
  std::int64_t first_ms_ = 0;
  Status stop_;
  Time stopped_until_ = long_ago;
};

}  // namespace leafd::serial
