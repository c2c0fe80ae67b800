#pragma once

#include "load/results.h"

namespace leafd::load {

// Writes the criteria to the run, and whatever it and each of its phases missed.
void judge(Results& run, const Criteria& criteria);

// One line each, for a run that has been judged.
std::string verdict_of(const Results& run);
std::string criteria_of(const Results& run);
const char* verdict_colour_of(const Results& run);

}  // namespace leafd::load
