#pragma once

#include "app/settings.h"
#include "store/redis/stores.h"

namespace leafd::app {

// Serials and locks, and the thread and the connection that they share.
struct RedisSchemes {
  // Nothing if `redis` is not set. The caller must hold the state directory's lock.
  static Result<std::unique_ptr<RedisSchemes>> open(const Settings& settings);

  RedisSchemes(const Settings& settings, std::unique_ptr<Worker> own_worker,
               std::unique_ptr<redis::Pipeline> own_pipeline);
  ~RedisSchemes() { worker->stop(); }

  const std::unique_ptr<Worker> worker;
  const std::unique_ptr<redis::Pipeline> pipeline;
  serial::Service serials;
  lock::Service locks{redis::lock_store(*pipeline), *worker};
};

}  // namespace leafd::app
