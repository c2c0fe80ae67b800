#pragma once

#include "settings/settings.h"

namespace leafd {

// The settings that the text of a leaf.properties stands for. Keys that are not Leaf's are ours.
//
// A value that may mean something else to Leaf is refused, unless the setting that it stands for is
// given as well: in the file, or among the `stronger` assignments that will follow the file's.
Result<std::vector<Assignment>> parse_leaf_config(std::string_view text, const std::string& origin,
                                                  const std::vector<Assignment>& stronger = {});

}  // namespace leafd
