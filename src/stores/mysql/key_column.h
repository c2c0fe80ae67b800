#pragma once

#include "stores/backend.h"
#include "stores/mysql/session.h"

namespace leafd::mysql {

// Implements Backend::read_key_column(). `name` is TABLE.COLUMN or DATABASE.TABLE.COLUMN.
Result<KeyColumn> read_key_column(Session& session, std::string_view name);

}  // namespace leafd::mysql
