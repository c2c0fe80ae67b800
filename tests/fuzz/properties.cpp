#include "settings/properties.h"

#include "fuzz.h"
#include "settings/leaf_config.h"

void leafd::fuzz(std::string_view input) {
  const bool is_settings = static_cast<bool>(parse_leaf_config(input, "the file"));
  check(!is_settings || parse_properties(input), "settings come only from a sound file");
}
