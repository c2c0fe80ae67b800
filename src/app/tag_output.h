#pragma once

#include "segment/range_store.h"

namespace leafd::app {

// In quotes only if it could be misread.
std::string shown_name(const std::string& name);

// In order of name, as a table or as a JSON array.
void print_tags(std::vector<TagRow> rows, bool as_json);

}  // namespace leafd::app
