#pragma once

#include <filesystem>

#include "base/error.h"
#include "schemes/snowflake/options.h"

namespace leafd::snowflake {

// A node's last ceiling, in its state directory. With it IDs rise across restarts, whichever worker
// id comes next, and a static worker id repeats none.
class CeilingFile {
 public:
  CeilingFile(const std::filesystem::path& state_dir, const Options& options)
      : path_(state_dir / (options.scheme + ".ceiling")), layout_(to_string(options.layout)) {}

  // 0 if there is no file yet.
  Result<std::int64_t> read() const;
  Status write(std::int64_t ceiling_ms) const;

 private:
  std::filesystem::path path_;
  std::string layout_;
};

}  // namespace leafd::snowflake
