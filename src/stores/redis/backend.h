#pragma once

#include "stores/backend.h"
#include "stores/redis/pipeline.h"

namespace leafd::redis {

// The backend for Redis. It keeps counters, serials and locks. `options` must outlive it.
BackendPointer open_backend(const RedisUrl& url, const StoreOptions& options);

// Its three parts. Each has its script in lua/.
TagStoreFactory tag_stores(const RedisUrl& url, std::int64_t default_step);
serial::Store serial_store(Pipeline& pipeline);
lock::Store lock_store(Pipeline& pipeline);

}  // namespace leafd::redis
