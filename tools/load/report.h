#pragma once

#include <span>

#include "load/results.h"

namespace leafd::load {

std::string progress_line(const Results& so_far);

// Both open with the verdicts and the criteria, so the runs must have been judged, all alike.
std::string text_report(std::span<const Results> runs);
// The page is self-contained, and loads no other files.
std::string html_report(std::span<const Results> runs);

}  // namespace leafd::load
