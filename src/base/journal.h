#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/error.h"

// A journal is a durable file of records, one per line, each preceded by its checksum. Writes
// return once the data is on disk. Only one thread at a time may write to a file.
namespace leafd::journal {

using Records = std::vector<std::string>;

// Returns no records if the file does not exist. A last line that a crash cut short is ignored.
Result<Records> read(const std::filesystem::path& path);
Result<Records> parse(std::string_view content);

// The error for a state file that cannot be used. `remedy` says when it is safe to do without it.
Error unusable(const std::filesystem::path& path, std::string_view cause, std::string_view remedy);

// Reads a file whose first record must be `header`, which names its format and version. Returns the
// records after the header, of which there must be at least `least`. Returns no records if the file
// does not exist.
Result<Records> read_after_header(const std::filesystem::path& path, std::string_view header,
                                  std::size_t least, std::string_view remedy);

// Replaces the file atomically: a crash leaves either the old file or the new one.
Status replace(const std::filesystem::path& path, const Records& records);
// Appends to an existing file. A failure may leave a partial line, so the next write must be a
// replace().
Status append(const std::filesystem::path& path, const Records& records);

}  // namespace leafd::journal
