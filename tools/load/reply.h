#pragma once

#include <optional>
#include <string>

#include "http/caller.h"

namespace leafd::load {

// Returns leafd's error code, or else the HTTP status, or the way in which the network failed.
std::string cause_of(const http::Answer& answer);

// Rewrites a reply in format=json or format=ranges with one ID to a line. Returns nothing if it is
// neither, or if its ranges hold more than `most` IDs.
std::optional<std::string> lines_from_json(std::string_view body, std::int64_t most);

}  // namespace leafd::load
