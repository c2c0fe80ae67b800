#pragma once

#include "schemes/serial/store.h"
#include "schemes/serial/tables.h"

namespace leafd::serial {

// Serves the requests for a name that has one counter, with one commit. If it is keyed, `reading`
// should have their keys.
Result<Drawn> draw_single(const std::string& name, const Format& format, const Reading& reading,
                          Tables& tables, std::span<const Request> requests);

}  // namespace leafd::serial
