#pragma once

#include "base/error.h"
#include "store/database_url.h"

namespace leafd::mysql {

// Creates the database and the tables of sql/ that are missing. Changes nothing that exists.
Status create_schema(const MysqlUrl& url);

}  // namespace leafd::mysql
