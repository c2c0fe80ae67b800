#pragma once

#include "snowflake/worker_registry.h"
#include "store/database_url.h"

namespace leafd::mysql {

// It connects on first use.
std::unique_ptr<snowflake::WorkerRegistry> worker_registry(const MysqlUrl& url,
                                                           const std::string& scheme);

}  // namespace leafd::mysql
