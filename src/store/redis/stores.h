#pragma once

#include "lock/service.h"
#include "serial/service.h"
#include "store/redis/pipeline.h"
#include "store/tag_store.h"

// The three things that Redis keeps. Each has its script in lua/.
namespace leafd::redis {

TagStoreFactory tag_stores(const RedisUrl& url, std::int64_t default_step);
std::unique_ptr<serial::CounterStore> serial_store(Pipeline& pipeline);
std::unique_ptr<lock::LockStore> lock_store(Pipeline& pipeline);

}  // namespace leafd::redis
