#include "base/text.h"
#include "cli/commands.h"
#include "node/recovery.h"
#include "schemes/serial/serial_check.h"

namespace leafd::cli {
namespace {

// One store, as its own records describe it.
struct StoreStatus {
  std::string description;
  guard::Fleet fleet;
  std::vector<StoppedCounter> stopped;
};

void print_json(const std::vector<StoreStatus>& stores) {
  std::vector<std::string> nodes;
  std::vector<std::string> counters;
  for (const auto& [description, fleet, stopped] : stores) {
    for (const guard::Heartbeat& node : fleet.nodes) {
      nodes.push_back(fmt::format(
          R"({{"address":{},"version":{},"state":"{}","seen":"{}","store":{}}})",
          in_quotes(node.presence.address), in_quotes(node.version), fleet.state_of(node.presence),
          to_iso_time(node.presence.at_ms / 1000), in_quotes(description)));
    }
    for (const auto& [scheme, name, remedy] : stopped) {
      counters.push_back(fmt::format(R"({{"scheme":"{}","name":{},"remedy":{}}})", scheme,
                                     in_quotes(name), in_quotes(remedy)));
    }
  }
  fmt::print("{{\"nodes\":[{}],\n \"stopped\":[{}]}}\n", fmt::join(nodes, ",\n  "),
             fmt::join(counters, ",\n  "));
}

void print_text(const StoreStatus& store, bool is_one_of_several) {
  const auto& [description, fleet, stopped] = store;
  if (is_one_of_several) fmt::print("{}\n", description);
  std::vector<std::vector<std::string>> table{{"NODE", "VERSION", "STATE", "LAST_HEARTBEAT"}};
  for (const guard::Heartbeat& node : fleet.nodes) {
    table.push_back({node.presence.address, node.version,
                     std::string(fleet.state_of(node.presence)),
                     to_iso_time(node.presence.at_ms / 1000)});
  }
  print_table(std::move(table), {8, 8, 21});
  if (stopped.empty()) fmt::print("No counter is stopped.\n");
  for (const auto& [scheme, name, remedy] : stopped)
    fmt::print("STOPPED {} {}: {}\n", scheme, in_quotes(name), remedy);
}

// Once one series of a serial has been resumed, only its own rows show that the others still wait.
Status add_stopped_series(Node& node, const Review& review, std::vector<StoppedCounter>& stopped) {
  for (const auto& entry : review.serials.counters) {
    const std::string& name = entry.first;
    const auto is_listed = [&](const StoppedCounter& known) {
      return known.scheme == "serial" && known.name == name;
    };
    if (std::ranges::any_of(stopped, is_listed)) continue;
    const std::vector<serial::SeriesLine> lines = TRY(series_of(node, name));
    const auto waiting = std::ranges::find_if(lines, &serial::SeriesLine::is_stopped);
    if (waiting != lines.end())
      stopped.push_back({"serial", name, serial::stopped_series(name, waiting->series, 0).detail});
  }
  return {};
}

}  // namespace

Status status(Node& node, bool as_json) {
  if (node.settings().segment.marks_only)
    return bad_setting("with segment.marks_only, the store knows nothing of its nodes");
  node.add_stored_serials();
  std::vector<StoreStatus> stores;
  std::size_t stopped = 0;
  for (const GuardedBackend& guarded : node.guarded()) {
    OpenStore store = TRY(open_store(node, guarded, /*may_create=*/false));
    Review review = TRY(review_store(store, {}));
    std::ranges::sort(review.store.nodes, {},
                      [](const guard::Heartbeat& row) { return row.presence.address; });
    stores.push_back({guarded.description(),
                      {review.store.nodes, review.store.server.now_ms},
                      stopped_counters(review, node.settings())});
    TRY(add_stopped_series(node, review, stores.back().stopped));
    stopped += stores.back().stopped.size();
  }
  if (as_json) {
    print_json(stores);
  } else {
    for (const StoreStatus& store : stores) print_text(store, stores.size() > 1);
  }
  if (stopped == 0) return {};
  return Error{ErrorCode::store_behind, "{} of the counters wait for an operator", stopped};
}

}  // namespace leafd::cli
