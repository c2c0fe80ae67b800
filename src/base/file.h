#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/error.h"

namespace leafd {

// Give a limit for any file that a person names: it may be a device that never ends.
Result<std::string> read_file(const std::filesystem::path& path,
                              std::optional<std::size_t> limit_kib = std::nullopt);

// Makes the creation or renaming of its entries survive a power cut.
void sync_directory(const std::filesystem::path& path);

}  // namespace leafd
