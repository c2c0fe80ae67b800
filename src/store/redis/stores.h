#pragma once

#include "lock/service.h"
#include "serial/service.h"
#include "store/redis/pipeline.h"
#include "store/tag_store.h"

// The three things that Redis keeps. Each has its script in lua/.
namespace leafd::redis {

TagStoreFactory tag_stores(const RedisUrl& url, std::int64_t default_step);
serial::Store serial_store(Pipeline& pipeline);
lock::Store lock_store(Pipeline& pipeline);

}  // namespace leafd::redis
