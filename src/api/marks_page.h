#pragma once

#include <map>

#include "segment/mark_file.h"

// The reply of /api/marks, which a node writes and `leafd recover` reads.
namespace leafd::api {

// The marks of each of a node's stores, by the name of their file.
using NodeMarks = std::map<std::string, MarkTable>;

std::string to_marks_page(const NodeMarks& marks);
// The marks come back without their origins.
std::optional<NodeMarks> from_marks_page(std::string_view page);

}  // namespace leafd::api
