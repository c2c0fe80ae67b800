#pragma once

#include <string>
#include <vector>

#include "http/caller.h"
#include "load/expectation.h"

namespace leafd::load {

// Requests per second over time. Times are seconds from the start.
struct Profile {
  enum class Shape { steady, ramp, spike };

  Shape shape = Shape::steady;
  double duration = 10;
  double rate = 0;  // Zero is a closed loop: a connection sends again as soon as it gets a reply.
  double peak = 0;
  double spike_at = 0;
  double spike_for = 0;

  bool is_closed_loop() const { return rate == 0; }
  // Returns the time at which request number `index` is due, which may be after `duration`.
  double arrival(std::int64_t index) const;
};

// A path and query to request from one server. `{n}` in them stands for the request's number.
struct Route {
  Route(std::string server, std::string path_and_query);

  std::string target_for(std::int64_t number) const;

  std::string node;
  std::string target;
  std::string tag = tag_label_of(target);
  std::optional<Expectation> expectation;  // Absent if it depends on the request's number.
};

struct Request {
  const Route* route = nullptr;
  std::int64_t number = 0;  // From 1, across all servers.
  double due = 0;           // When it should have been sent. Its latency counts from then.
};

// One server, and the routes to request from it in turn.
struct Target {
  http::Peer peer;
  std::vector<Route> routes;
};

// If the peer's URL has a path, the target has only that route. Otherwise it has the segment route
// of each tag. Every route gets the query, and asks for `count` IDs if that is more than one.
Result<Target> make_target(const http::Peer& peer, const std::vector<std::string>& tags,
                           std::string query, int count);

// The parameters of one run. Times are in seconds.
struct Plan {
  std::string name;
  std::vector<Target> targets;
  Profile profile;
  int connections = 64;
  double timeout = 5;
  double warmup = 0;  // Latencies of requests due before this show only in the timeline.
};

}  // namespace leafd::load
