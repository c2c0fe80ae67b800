#pragma once

#include "snowflake/worker_registry.h"
#include "store/mysql/session.h"

namespace leafd::mysql {

// It connects on first use.
std::unique_ptr<snowflake::WorkerRegistry> worker_registry(std::shared_ptr<PrimaryFinder> primary,
                                                           const std::string& scheme);

}  // namespace leafd::mysql
