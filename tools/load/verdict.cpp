#include "load/verdict.h"

#include "base/text.h"

namespace leafd::load {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

void judge(Results& run, const Criteria& criteria) {
  run.criteria = criteria;
  const auto is_slow = [&](double p99_ms) { return p99_ms > criteria.max_p99_ms.value_or(p99_ms); };
  std::vector<std::string> slow;
  for (Phase& phase : run.phases) {
    if (is_slow(phase.p99_ms))
      slow.push_back(fmt::format("{:.1f} ms ({})", phase.p99_ms, phase.name));
    if (is_slow(phase.p99_ms) || phase.errors > criteria.max_errors) {
      phase.outcome = "missed";
    } else if (run.cut_short_at.value_or(phase.to_seconds) < phase.to_seconds) {
      phase.outcome = phase.requests == 0 ? "not run" : "cut short";
    } else {
      phase.outcome = "held";
    }
  }
  if (slow.empty() && is_slow(run.p99_ms)) slow.push_back(fmt::format("{:.1f} ms", run.p99_ms));

  std::vector<std::string> faults;
  if (run.duplicates > 0) faults.push_back(counted(run.duplicates, "duplicate ID"));
  if (run.changed_serials > 0)
    faults.push_back("a key got another serial " + counted(run.changed_serials, "time"));
  if (run.cut_short_at)
    faults.push_back(fmt::format("the run was cut short after {:.1f} s", *run.cut_short_at));
  if (run.ids == 0) faults.emplace_back("no ID arrived");
  // No phase has more errors than the whole run.
  if (run.errors > criteria.max_errors)
    faults.push_back(counted(run.errors, "request") + " failed, which is more than --max-errors");
  if (!slow.empty())
    faults.push_back("p99 is " + joined(slow, " and ") + ", which is above --max-p99");
  run.failure = joined(faults, "; ");
}

std::string verdict_of(const Results& run) {
  const std::string prefix = run.name.empty() ? "" : run.name + ": ";
  if (!run.failure.empty()) return prefix + "Failed: " + run.failure;
  if (run.errors == 0) return prefix + "Passed";
  return fmt::format("{}Passed its criteria, but {} of {} requests failed", prefix, run.errors,
                     run.requests);
}

std::string criteria_of(const Results& run) {
  const auto& [max_errors, max_p99_ms] = run.criteria;
  return fmt::format("Criteria: a complete run, no duplicates, at most {}, and {}.",
                     counted(max_errors, "failed request"),
                     max_p99_ms ? fmt::format("a p99 of at most {} ms in each phase", *max_p99_ms)
                                : "any latency");
}

const char* verdict_colour_of(const Results& run) {
  if (!run.failure.empty()) return "#b3261e";
  return run.errors == 0 ? "#1d6b40" : "#8a5a00";
}

}  // namespace leafd::load
