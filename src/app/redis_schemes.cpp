#include "app/redis_schemes.h"

namespace leafd::app {

Result<std::unique_ptr<RedisSchemes>> RedisSchemes::open(const Settings& settings) {
  if (!settings.redis.is_set()) return std::unique_ptr<RedisSchemes>();
  auto worker = std::make_unique<Worker>(settings.segment.max_waiting);
  auto pipeline = redis::Pipeline::open(settings.redis, settings.state_dir, *worker);
  if (!pipeline) return pipeline.error();
  return std::make_unique<RedisSchemes>(settings, std::move(worker), std::move(*pipeline));
}

RedisSchemes::RedisSchemes(const Settings& settings, std::unique_ptr<Worker> own_worker,
                           std::unique_ptr<redis::Pipeline> own_pipeline)
    : worker(std::move(own_worker)),
      pipeline(std::move(own_pipeline)),
      serials(settings.serial, redis::serial_store(*pipeline), *worker) {}

}  // namespace leafd::app
