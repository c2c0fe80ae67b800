#pragma once

#include "stores/sql/link.h"
#include "stores/sqlite/database.h"

namespace leafd::sqlite {

// Returns the node's one connection to its file, and opens it if that has not succeeded yet. It is
// thread-safe.
using SharedDatabase = std::function<Result<std::shared_ptr<Database>>()>;

SqlLinkPointer open_link(SharedDatabase database);

// Pieces of SQLite's dialect.
std::string literal(std::string_view text);
inline constexpr const char* clock_unix_ms =
    "CAST(ROUND((julianday('now') - 2440587.5) * 86400000) AS INTEGER)";

}  // namespace leafd::sqlite
