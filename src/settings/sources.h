#pragma once

#include <nlohmann/json_fwd.hpp>

#include "settings/settings.h"

namespace leafd {

// Reads a config file. It is JSON with comments, in which nested objects stand for the dotted parts
// of a key, or Leaf's own format if the name ends in .properties. `overrides` holds the assignments
// from the environment and the flags, which the caller will apply afterwards.
Result<std::vector<Assignment>> read_config_file(const std::filesystem::path& path,
                                                 const std::vector<Assignment>& overrides = {});

// The LEAFD_* entries of a null-terminated list of NAME=VALUE, except Kubernetes' service links.
std::vector<Assignment> read_environment(const char* const* environment);

// Calls `read` for each item of the JSON array in `text`. If the library throws, as it does for
// a value of the wrong type, the error shows `example`, and never the text.
Status read_json_array(std::string_view text, std::string_view example,
                       const std::function<Status(const nlohmann::json&)>& read);

// Translates the text of a leaf.properties into settings. Keys that Leaf does not define are read
// as leafd's own settings.
//
// A value that Leaf might read differently, such as a placeholder, is refused unless the matching
// leafd setting is given too. That may be in the file or in `overrides`, the assignments that will
// be applied after the file's.
Result<std::vector<Assignment>> parse_leaf_config(std::string_view text, const std::string& origin,
                                                  const std::vector<Assignment>& overrides = {});

}  // namespace leafd
