#include "base/check.h"

#include <cstdlib>
#include <iostream>

namespace leafd {

void abort_on_broken(const char* invariant) {
  // Not through the log, whose queue would die with the process.
  std::cerr << "leafd: broken invariant: " << invariant << std::endl;
  std::abort();
}

}  // namespace leafd
