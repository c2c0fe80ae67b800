#pragma once

#include "node/node.h"

namespace leafd {

// `leafd serial resume`: lets a serial in the database go on after a loss or a move from Redis.
// `last_issued` is the highest serial that was issued, or nothing if none was lost. Returns the
// serial that the next one will follow, or an empty text if there is none yet.
Result<std::string> resume_serial(Node& node, const std::string& name,
                                  const std::optional<std::string>& last_issued);

}  // namespace leafd
