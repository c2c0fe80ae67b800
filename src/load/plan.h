#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/url.h"

namespace leafd::load {

// Requests per second over time. Times are seconds from the start.
struct Profile {
  enum class Shape { steady, ramp, spike };

  Shape shape = Shape::steady;
  double duration = 10;
  double rate = 0;  // Zero is a closed loop: each connection asks again as soon as it is answered.
  double peak = 0;
  double spike_at = 0;
  double spike_for = 0;

  bool is_closed_loop() const { return rate == 0; }
  // When request number `index` is due. It may be past the end.
  double arrival(std::int64_t index) const;
};

// One server, and the paths to draw from in turn.
struct Target {
  HostPort address;
  std::vector<std::string> paths;
};

// A URL with a path stands for that path; one without, for the segment route of each tag.
Result<Target> parse_target(std::string_view url, const std::vector<std::string>& tags);

struct Plan {
  std::string name;
  std::vector<Target> targets;
  Profile profile;
  int connections = 64;
  int count = 1;  // IDs per request.
  double timeout = 5;
  double warmup = 0;  // Latencies of requests due before this stay out of the summary.
};

}  // namespace leafd::load
