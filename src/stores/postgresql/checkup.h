#pragma once

#include "stores/postgresql/catalog.h"
#include "stores/tag_store.h"

namespace leafd::postgresql {

// For `leafd doctor`: checks the connection, the tables and the server's durability, and changes
// nothing. `list_tags` must survey the tables, and fail if the user cannot reserve from them.
std::vector<Finding> examine(SqlSession& session, const Catalog& catalog,
                             const std::function<Status()>& list_tags);

}  // namespace leafd::postgresql
