#pragma once

#include "stores/backend.h"

namespace leafd::sqlite {

// The backend for sqlite:FILE, or for the file in the state directory if FILE is left out. It keeps
// counters and worker ids, for one node.
Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options);

}  // namespace leafd::sqlite
