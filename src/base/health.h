#pragma once

#include <mutex>

#include "base/error.h"
#include "base/log.h"

namespace leafd {

// Records whether a dependency, such as a store, worked when it was last tried. It logs only
// changes, so that a long outage produces two lines and not one per attempt. It is thread-safe.
class Health {
 public:
  // These are the log messages. The cause of a failure is added to the first.
  Health(std::string on_failure, std::string on_recovery,
         spdlog::level::level_enum failure_level = spdlog::level::warn)
      : on_failure_(std::move(on_failure)),
        on_recovery_(std::move(on_recovery)),
        failure_level_(failure_level) {}

  Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

  void update(const Status& latest) {
    const std::lock_guard lock(mutex_);
    if (latest && !status_) logger().info("{}", on_recovery_);
    if (!latest && !status_.failed_with(latest.error().code))
      logger().log(failure_level_, "{}: {}", on_failure_, latest.error().detail);
    status_ = latest;
  }

 private:
  const std::string on_failure_;
  const std::string on_recovery_;
  const spdlog::level::level_enum failure_level_;
  mutable std::mutex mutex_;
  Status status_;
};

}  // namespace leafd
