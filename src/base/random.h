#pragma once

#include <cstdint>

namespace leafd {

// 64 bits from the system's secure source. Thread-safe.
std::uint64_t secure_random();

}  // namespace leafd
