#include "app/properties.h"

#include "app/leaf_config.h"
#include "fuzz.h"

void leafd::fuzz(std::string_view input) {
  const bool is_settings = static_cast<bool>(app::parse_leaf_config(input, "the file"));
  check(!is_settings || app::parse_properties(input), "settings come only from a sound file");
}
