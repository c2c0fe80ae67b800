#include "api/status.h"

#include <nlohmann/json.hpp>

#include "api/refusal.h"
#include "base/text.h"
#include "embedded.h"
#include "node/review.h"

namespace leafd::api {
namespace {

constexpr std::size_t most_listed = 200;

// A tag stops whether or not anyone draws from it, and only the guard knows that.
void add_stopped_tags(Node& node, std::vector<Problem>& problems) {
  const Error stopped{ErrorCode::store_behind,
                      "the counter is stopped, because the database may have lost commits; run "
                      "`leafd status`, and then `leafd recover`"};
  for (const auto& store : node.segments().stores) {
    for (const std::string& tag : store->stopped.get()) {
      for (const StoppedCounter& counter : stopped_under_tag(node.settings(), tag))
        problems.push_back({counter.scheme, counter.name, stopped});
    }
  }
}

std::vector<Problem> standing_problems(Node& node) {
  std::vector<Problem> problems;
  add_stopped_tags(node, problems);
  if (const Status segments = node.segments().cache().status().health; !segments)
    problems.push_back({"segment", "", segments.error()});
  for (const auto& [kind, scheme, is_on] : node.schemes()) {
    const std::vector<std::string> names = scheme->counter_names();
    for (const std::string& name : names) {
      if (node.segments().withholds(kind.name, name)) continue;  // Its code reports it.
      if (const auto counter = scheme->counter(name); counter && !counter->access)
        problems.push_back({kind.name, name, counter->access.error()});
    }
    // The names of a scheme say all that there is to say about it.
    if (const SchemeStatus status = scheme->status();
        status.is_shown && !status.health && names.empty())
      problems.push_back({kind.name, "", status.health.error()});
  }
  return problems;
}

}  // namespace

std::vector<Problem> visible_problems(const PageRequest& request) {
  std::vector<Problem> problems =
      request.problems.list(standing_problems(request.node), Moment::now());
  const Rights& rights = request.token.rights;
  std::erase_if(problems, [&](const Problem& problem) {
    return !problem.name.empty() && !rights.may_see(problem.name);
  });
  for (Problem& problem : problems) problem.error = censored(std::move(problem.error), rights);
  return problems;
}

std::vector<CounterRow> visible_counters(const PageRequest& request) {
  std::vector<CounterRow> rows;
  for (const auto& [kind, scheme, is_on] : request.node.schemes()) {
    if (!scheme->status().is_shown) continue;
    for (const std::string& name : scheme->counter_names()) {
      const std::optional<CounterStatus> status = scheme->counter(name);
      if (status && request.token.rights.may_see(name)) rows.push_back({kind.name, name, *status});
    }
  }
  return rows;
}

std::vector<FleetMember> fleet_of(const Node& node) {
  // A node that has lost its state, or that uses several stores, has several heartbeats.
  std::map<std::string, FleetMember> by_address;
  for (const GuardedBackend& store : node.guarded()) {
    const guard::Fleet fleet = node.guard_of(*store.backend)->fleet();
    const bool is_outdated = fleet.read_at + 10s < Clock::now();
    for (const guard::Heartbeat& row : fleet.nodes) {
      const guard::Presence& presence = row.presence;
      FleetMember& member = by_address[presence.address];
      if (presence.at_ms < member.seen_ms) continue;
      member = {presence.address, row.version, is_outdated ? "unknown" : fleet.state_of(presence),
                presence.at_ms};
    }
  }
  by_address[node.address()] = {node.address(), std::string(embedded::version), "running",
                                unix_ms()};
  return mapped(by_address, [](const auto& entry) { return entry.second; });
}

Result<std::string> render_status(const PageRequest& request) {
  nlohmann::ordered_json reply{{"problems", nlohmann::json::array()},
                               {"nodes", nlohmann::json::array()},
                               {"cleared", nlohmann::json::array()}};
  std::int64_t unlisted = 0;
  for (const Problem& problem : visible_problems(request)) {
    nlohmann::ordered_json& list = reply[problem.is_cleared ? "cleared" : "problems"];
    // Callers' mistakes come last, and have some room of their own.
    if (list.size() >=
        most_listed + (problem.is_by_caller() ? 2 * Problems::most_of_other_kinds : 0)) {
      unlisted += problem.is_cleared ? 0 : 1;
      continue;
    }
    list.push_back({{"scheme", problem.scheme},
                    {"name", problem.name},
                    {"code", public_name(problem.error.code)},
                    {"detail", problem.error.detail},
                    {"since", to_iso_time(problem.since_ms / 1000)},
                    {"refusals", problem.refusals},
                    {"standing", problem.is_standing},
                    {"by_caller", problem.is_by_caller()}});
  }
  reply["unlisted"] = unlisted;
  for (const auto& [address, version, state, seen_ms] : fleet_of(request.node)) {
    reply["nodes"].push_back({{"address", address},
                              {"version", version},
                              {"state", state},
                              {"seen", to_iso_time(seen_ms / 1000)},
                              {"is_self", address == request.node.address()}});
  }
  return reply.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace leafd::api
