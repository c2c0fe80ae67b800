#pragma once

#include "app/settings.h"

namespace leafd::app {

// The settings that the text of a leaf.properties stands for. Keys that are not Leaf's are ours.
Result<std::vector<Assignment>> parse_leaf_config(std::string_view text, const std::string& origin);

}  // namespace leafd::app
