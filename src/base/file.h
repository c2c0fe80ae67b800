#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/error.h"

namespace leafd {

// Reads a whole file. Pass a limit if a user chose the path, which may name an endless device.
Result<std::string> read_file(const std::filesystem::path& path,
                              std::optional<std::size_t> limit_kib = std::nullopt);

// Syncs a directory, so that files that were created or renamed in it survive a power cut.
void sync_directory(const std::filesystem::path& path);

}  // namespace leafd
