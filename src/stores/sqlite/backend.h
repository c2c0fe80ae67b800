#pragma once

#include "stores/backend.h"
#include "stores/sql/link.h"
#include "stores/sqlite/database.h"

namespace leafd::sqlite {

// Returns the backend for sqlite:FILE, which keeps counters and worker ids for a single node.
// Without FILE, it uses leafd.sqlite in the state directory. `options` must outlive it.
Result<BackendPointer> open_backend(std::string_view url, const StoreOptions& options);

// The rest is what the backend is made of.

SqlLinkPointer open_link(std::shared_ptr<Database> db);

std::string literal(std::string_view text);

// Returns a factory of stores that reserve ranges from the table `leaf_alloc` in a local file.
// Every reservation is synced to disk before it is served.
TagStoreFactory open_stores(const std::shared_ptr<Database>& db, bool keeps_stamps = true);

}  // namespace leafd::sqlite
