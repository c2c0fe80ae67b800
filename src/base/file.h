#pragma once

#include <filesystem>
#include <string>

#include "base/error.h"

namespace leafd {

Result<std::string> read_file(const std::filesystem::path& path);

}  // namespace leafd
