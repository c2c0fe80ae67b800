#pragma once

#include "stores/backend.h"

namespace leafd::sqlite {

// Returns the backend for sqlite:FILE, which keeps counters and worker ids for a single node.
// Without FILE, it uses leafd.sqlite in the state directory. `options` must outlive it.
Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options);

}  // namespace leafd::sqlite
