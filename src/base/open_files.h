#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace leafd {

// Lifts this process's limit on open files, often a mere 1024, as far as it may. Returns it.
inline std::int64_t raise_open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<std::int64_t>(limit.rlim_cur);
}

}  // namespace leafd
