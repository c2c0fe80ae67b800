#pragma once

#include "stores/backend.h"
#include "stores/redis/pipeline.h"

namespace leafd::redis {

// Returns the backend for Redis, which keeps counters, serials and locks. `options` must outlive
// it.
BackendPointer open_backend(const RedisUrl& url, const StoreOptions& options);

// The stores that the backend opens. The longer scripts are in lua/. `pipeline` must outlive the
// stores that use it.
TagStoreFactory tag_stores(const RedisUrl& url, std::int64_t default_step,
                           bool keeps_stamps = true);
RecordStorePointer record_store(const RedisUrl& url, Use use);
serial::StorePointer serial_store(Pipeline& pipeline, guard::Guard* guard, Duration longest_wait);
lock::Store lock_store(Pipeline& pipeline);

// See Backend::has_serial().
Result<bool> has_serial(const RedisUrl& url, const std::string& name);

}  // namespace leafd::redis
