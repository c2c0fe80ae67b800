#pragma once

#include <cstdint>
#include <string_view>

#include "base/check.h"

namespace leafd {

// Each target defines it. It must not crash, whatever the input.
void fuzz(std::string_view input);

}  // namespace leafd

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  leafd::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
