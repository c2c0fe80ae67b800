#pragma once

#include <span>

#include "load/results.h"

namespace leafd::load {

// Returns an SVG image of rate, p50, p99, max and errors over time, with one line per run. A
// spike is shaded.
std::string draw_chart(std::span<const Results> runs);
// The same image, below the verdicts and the criteria.
std::string svg_report(std::span<const Results> runs);

}  // namespace leafd::load
