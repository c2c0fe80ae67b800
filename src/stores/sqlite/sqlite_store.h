#pragma once

#include <filesystem>

#include "stores/tag_store.h"

namespace leafd::sqlite {

// Ranges from the table `leaf_alloc` in a local file, which is created from sql/sqlite.sql if it
// is new. Every reservation is synced to disk before it is served.
Result<TagStoreFactory> open_stores(const std::filesystem::path& file);

// Creates the file if need be, and adds the columns that one from an older leafd lacks.
Status create_schema(const std::filesystem::path& file);

}  // namespace leafd::sqlite
