#pragma once

#include <spdlog/logger.h>

namespace leafd {

// leafd's one logger. It is not spdlog's default logger, which belongs to the program that links
// the library. It discards everything until set_logger() is called. It is thread-safe.
spdlog::logger& logger();

// No other thread may be logging meanwhile.
void set_logger(std::shared_ptr<spdlog::logger> next);

}  // namespace leafd
