#pragma once

#include <filesystem>

#include "base/error.h"
#include "schemes/snowflake/options.h"

namespace leafd::snowflake {

// The file in the state directory that holds a node's last ceiling. A restarted node begins above
// it. So its IDs keep rising even if it gets another worker id, and do not repeat with a static
// one.
//
// An instance holds only the file's path and layout, and can be copied. Calls block, and only one
// thread at a time may write the file.
class CeilingFile {
 public:
  CeilingFile(const std::filesystem::path& state_dir, const Options& options)
      : path_(state_dir / (options.scheme + ".ceiling")), layout_(to_string(options.layout)) {}

  // Returns 0 if there is no file yet.
  Result<std::int64_t> read() const;
  Status write(std::int64_t ceiling_ms) const;

 private:
  std::filesystem::path path_;
  std::string layout_;
};

}  // namespace leafd::snowflake
