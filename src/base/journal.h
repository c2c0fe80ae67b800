#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/error.h"

// A durable file of one-line records, each behind its checksum. Writes return once they are on
// disk. One thread at a time may use a file.
namespace leafd::journal {

using Records = std::vector<std::string>;

// Nothing if there is no such file. An append that a crash cut short is left out.
Result<Records> read(const std::filesystem::path& path);
Result<Records> parse(std::string_view content);

// The error for a state file that cannot be used. `remedy` says when it is safe to do without it.
Error unusable(const std::filesystem::path& path, std::string_view cause, std::string_view remedy);

// For a file whose first record is `header`, which names its format and version, and that has at
// least `least` records after that. Returns those, or nothing if there is no such file.
Result<Records> read_after_header(const std::filesystem::path& path, std::string_view header,
                                  std::size_t least, std::string_view remedy);

// A crash leaves either the old file or the new one.
Status replace(const std::filesystem::path& path, const Records& records);
// After a failure, only replace() makes the file sound again.
Status append(const std::filesystem::path& path, const Records& records);

}  // namespace leafd::journal
