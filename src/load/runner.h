#pragma once

#include <functional>

#include "load/plan.h"
#include "load/results.h"

namespace leafd::load {

using OnProgress = std::function<void(const Results&)>;

// Carries out the plan on this thread, and reports about once a second. SIGINT or SIGTERM ends it
// early, with the results so far. Fails if a server cannot be reached at the start.
Result<Results> run(const Plan& plan, const OnProgress& on_progress);

}  // namespace leafd::load
