#include "load/recorder.h"

#include <fmt/core.h>

#include "load/reply.h"

namespace leafd::load {
namespace {

std::vector<Phase> phases_of(const Profile& profile) {
  const double end = profile.duration;
  const double spike_end = std::min(end, profile.spike_at + profile.spike_for);
  std::vector<Phase> phases;
  if (profile.shape == Profile::Shape::spike) {
    phases = {{"before the spike", 0, profile.spike_at},
              {"spike", profile.spike_at, spike_end},
              {"after the spike", spike_end, end}};
  } else if (profile.shape == Profile::Shape::ramp) {
    phases = {{"first third", 0, end / 3},
              {"second third", end / 3, end * 2 / 3},
              {"last third", end * 2 / 3, end}};
  }
  std::erase_if(phases, [](const Phase& phase) { return phase.from_seconds == phase.to_seconds; });
  return phases;
}

}  // namespace

Recorder::Recorder(const Plan& plan) : plan_(plan) {
  results_.name = plan.name;
  for (const auto& [peer, routes] : plan.targets) {
    const std::string more =
        routes.size() > 1 ? fmt::format(" and {} more tags", routes.size() - 1) : "";
    results_.urls.push_back(fmt::format("{}://{}{}{}", peer.tls ? "https" : "http",
                                        to_string(peer.address), routes.front().target, more));
  }
  results_.phases = phases_of(plan.profile);
  phase_latencies_.resize(results_.phases.size());
}

void Recorder::note_reply(const Request& request, std::string_view body, LastIds& last_ids,
                          double now) {
  const Route& route = *request.route;
  const auto is_right = [&](const Expectation& expected) {
    if (!expected.is_json) return checker_.check(expected, route.tag, body, last_ids);
    const std::optional<std::string> lines = lines_from_json(body, expected.count);
    return lines && checker_.check(expected, route.tag, *lines, last_ids);
  };
  if (route.expectation ? is_right(*route.expectation)
                        : is_right(expectation_of(route.target_for(request.number))))
    return note_request(request, "", now);
  note_failure(request, "not the IDs that were asked for", now);
}

void Recorder::note_failure(const Request& request, const std::string& cause, double now) {
  // A failed request's latency is recorded too. Otherwise a stall that outlasts the timeout would
  // improve the percentiles.
  note_request(request, cause, now);
  ++results_.errors;
  add_cause(results_.errors_by_cause, cause);
  ++slice_errors_;
}

void Recorder::note_request(const Request& request, const std::string& cause, double now) {
  ++results_.requests;
  std::optional<double> ms = (now - request.due) * 1000;
  slice_latencies_.add(*ms);
  if (request.due < plan_.warmup) ms.reset();
  if (ms) latencies_.add(*ms);
  nodes_.note(request.route->node, ms, cause);
  tags_.note(request.route->tag, ms, cause);
  for (std::size_t i = 0; i < results_.phases.size(); ++i) {
    Phase& phase = results_.phases[i];
    if (request.due < phase.from_seconds || request.due >= phase.to_seconds) continue;
    ++phase.requests;
    phase.errors += cause.empty() ? 0 : 1;
    if (ms) phase_latencies_[i].add(*ms);
  }
}

Results Recorder::final_results() const {
  Results results = results_;
  results.nodes = nodes_.rows();
  results.tags = tags_.rows();
  return results;
}

void Recorder::end_slice(double now) {
  const Histogram slice = std::exchange(slice_latencies_, {});
  const double length = now - std::exchange(results_.seconds, now);
  results_.timeline.push_back({.at_seconds = now,
                               .rate = static_cast<double>(slice.count() - slice_errors_) / length,
                               .p50_ms = slice.percentile(0.5),
                               .p99_ms = slice.percentile(0.99),
                               .max_ms = slice.max(),
                               .errors = std::exchange(slice_errors_, 0)});
  results_.p50_ms = latencies_.percentile(0.5);
  results_.p99_ms = latencies_.percentile(0.99);
  results_.p999_ms = latencies_.percentile(0.999);
  results_.max_ms = latencies_.max();
  for (std::size_t i = 0; i < results_.phases.size(); ++i) {
    results_.phases[i].p50_ms = phase_latencies_[i].percentile(0.5);
    results_.phases[i].p99_ms = phase_latencies_[i].percentile(0.99);
    results_.phases[i].max_ms = phase_latencies_[i].max();
  }
}

}  // namespace leafd::load
