#pragma once

#include "stores/backend.h"
#include "stores/sql/session.h"

namespace leafd::postgresql {

// See Backend::read_key_column(). `name` is TABLE.COLUMN or SCHEMA.TABLE.COLUMN.
Result<KeyColumn> read_key_column(SqlSession& session, std::string_view name);

}  // namespace leafd::postgresql
