#pragma once

#include <cstdio>
#include <cstdlib>

namespace leafd {

// Aborts unless an invariant holds. It stays on in release builds: a crash costs a gap in the IDs,
// while going on might cost a duplicate.
inline void check(bool holds, const char* invariant) {
  if (holds) return;
  // The log is asynchronous, so a message sent there would be lost when the process aborts.
  std::fprintf(stderr, "leafd: broken invariant: %s\n", invariant);
  std::abort();
}

}  // namespace leafd
