#pragma once

#include <string_view>

namespace leafd::cli {

// Sends a message of sd_notify(3), such as "READY=1". It does nothing unless systemd listens.
void notify_systemd(std::string_view message);

}  // namespace leafd::cli
