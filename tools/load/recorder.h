#pragma once

#include "load/breakdown.h"
#include "load/id_checker.h"
#include "load/plan.h"

namespace leafd::load {

// Adds up the results of a run. It does no I/O. The runner owns it and uses it on one thread, and
// `plan` must outlive it.
//
// Times are seconds from the start.
class Recorder {
 public:
  explicit Recorder(const Plan& plan);

  void note_reply(const Request& request, std::string_view body, LastIds& last_ids, double now);
  void note_failure(const Request& request, const std::string& cause, double now);
  void warn(std::string warning) { results_.warnings.push_back(std::move(warning)); }

  // Ends the current time slice, and brings the results up to date.
  void end_slice(double now);
  const Results& results() const { return results_; }
  // Also has the figures of each node and tag, which take too long to work out during a run.
  Results final_results() const;

 private:
  void note_request(const Request& request, const std::string& cause, double now);

  const Plan& plan_;
  Results results_;
  IdChecker checker_{results_};
  Breakdown nodes_;
  Breakdown tags_;
  Histogram latencies_;
  std::vector<Histogram> phase_latencies_;
  Histogram slice_latencies_;
  std::int64_t slice_errors_ = 0;
};

}  // namespace leafd::load
