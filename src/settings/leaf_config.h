#pragma once

#include "settings/settings.h"

namespace leafd {

// Translates the text of a leaf.properties into settings. Keys that Leaf does not define are read
// as leafd's own settings.
//
// A value that Leaf might read differently, such as a placeholder, is refused unless the matching
// leafd setting is given too. That may be in the file or in `overrides`, the assignments that will
// be applied after the file's.
Result<std::vector<Assignment>> parse_leaf_config(std::string_view text, const std::string& origin,
                                                  const std::vector<Assignment>& overrides = {});

}  // namespace leafd
