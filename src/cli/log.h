#pragma once

#include "settings/settings.h"

namespace leafd::cli {

// A stuck terminal or pipe loses old lines, and never holds up a request.
void start_log(const Settings& settings);

// Writes out the log and then `last_words`, once no other thread logs. If standard error does not
// take them in time, this ends the process with `exit_code`.
void end_log(std::string_view last_words, int exit_code);

}  // namespace leafd::cli
