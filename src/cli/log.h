#pragma once

#include "settings/settings.h"

namespace leafd::cli {

// Starts asynchronous logging to standard error. If the terminal or pipe is stuck, the oldest lines
// are dropped, so that logging never blocks a request.
void start_log(const Settings& settings);

// Flushes the log, and then writes `final_message` to standard error. Call it only when no other
// thread logs. If the writes block for too long, it ends the process with `exit_code`.
void end_log(std::string_view final_message, int exit_code);

}  // namespace leafd::cli
