#pragma once

#include <filesystem>
#include <string>

#include "base/error.h"

namespace leafd {

Result<std::string> read_file(const std::filesystem::path& path);

// Makes the creation or renaming of its entries survive a power cut.
void sync_directory(const std::filesystem::path& path);

}  // namespace leafd
