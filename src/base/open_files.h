#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace leafd {

// Raises this process's limit on open files, often only 1024, to the hard limit, and returns that.
inline std::int64_t raise_open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<std::int64_t>(limit.rlim_cur);
}

}  // namespace leafd
