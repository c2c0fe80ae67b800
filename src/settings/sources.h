#pragma once

#include "settings/settings.h"

namespace leafd {

// JSON with comments, nested by the dots of the keys; or Leaf's own file, if the name ends in
// .properties. `stronger` holds what the environment and the flags will add.
Result<std::vector<Assignment>> read_config_file(const std::filesystem::path& path,
                                                 const std::vector<Assignment>& stronger = {});

// The LEAFD_* entries of a null-terminated list of NAME=VALUE.
std::vector<Assignment> read_environment(const char* const* environment);

}  // namespace leafd
