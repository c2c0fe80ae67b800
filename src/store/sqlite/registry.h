#pragma once

#include <filesystem>

#include "snowflake/worker_registry.h"

namespace leafd::sqlite {

// It opens the file on first use.
std::unique_ptr<snowflake::WorkerRegistry> worker_registry(const std::filesystem::path& file,
                                                           const std::string& scheme);

}  // namespace leafd::sqlite
