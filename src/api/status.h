#pragma once

#include "api/monitor.h"

// What is wrong on this node, what is left of its counters, and which nodes there are.
namespace leafd::api {

// The problems that the request's token may see, with the most urgent first.
std::vector<Problem> visible_problems(const PageRequest& request);

struct CounterRow {
  std::string_view scheme;
  std::string name;
  CounterStatus status;
};

// The counters that the request's token may see, apart from tags, which are listed page by page.
std::vector<CounterRow> visible_counters(const PageRequest& request);

struct FleetMember {
  std::string address;
  std::string version;
  std::string_view state;
  std::int64_t seen_ms = 0;
};

// The nodes that have heartbeats in this node's stores, in order of address.
std::vector<FleetMember> fleet_of(const Node& node);

Result<std::string> render_status(const PageRequest& request);

}  // namespace leafd::api
