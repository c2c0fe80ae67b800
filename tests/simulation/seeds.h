#pragma once

#include "base/text.h"
#include "support/catch.h"

namespace leafd::test {

#ifdef NDEBUG
constexpr unsigned seed_count = 3000;
#else
constexpr unsigned seed_count = 200;  // A sanitizer's build is many times slower.
#endif

// The first promise that breaks, and how to see it again. Empty if none does. `simulate` throws the
// name of a promise.
inline std::string first_failure(const std::function<void(unsigned seed)>& simulate) {
  const char* only = std::getenv("TEST_SEED");
  const auto first = static_cast<unsigned>(only == nullptr ? 0 : must(parse_integer(only)));
  for (unsigned seed = first; seed < first + (only == nullptr ? seed_count : 1); ++seed) {
    INFO("TEST_SEED=" << seed);  // Shown if a check of the product itself ends the process.
    try {
      simulate(seed);
    } catch (const std::exception& broken) {
      return std::string(broken.what()) +
             " is broken; replay with TEST_SEED=" + std::to_string(seed);
    }
  }
  return "";
}

}  // namespace leafd::test
