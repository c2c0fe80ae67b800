#pragma once

namespace leafd {

[[noreturn]] void abort_on_broken(const char* invariant);

// Stays on in release builds: a crash costs a gap, while going on might cost a duplicate.
inline void check(bool holds, const char* invariant) {
  if (!holds) abort_on_broken(invariant);
}

}  // namespace leafd
