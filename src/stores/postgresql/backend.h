#pragma once

#include "stores/backend.h"
#include "stores/postgresql/url.h"

namespace leafd::postgresql {

// Returns the backend for PostgreSQL, which keeps everything but locks. `options` must outlive it.
Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options);

}  // namespace leafd::postgresql
