#pragma once

#include "segment/range_store.h"

namespace leafd::app {

// In order of name, as a table or as a JSON array.
void print_tags(std::vector<TagRow> rows, bool as_json);

}  // namespace leafd::app
