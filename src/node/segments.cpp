// Opens the segment scheme. Each store is wrapped in a guard, and several ticket servers are
// combined.

#include "base/log.h"
#include "base/text.h"
#include "node/node.h"
#include "schemes/segment/segment_service.h"
#include "sources/sources.h"

namespace leafd {

Status check_former_store(Node& node) {
  const Settings& settings = node.settings();
  const std::vector<BackendPointer>& backends = node.counter_backends();
  const bool is_fallback =
      settings.source == SegmentSource::leaf_alloc && !settings.given.contains("db");
  if (backends.empty() || (!is_fallback && !settings.segment.auto_create)) return {};

  std::string former;
  const StatePointer state = TRY(node.state());
  for (const std::string& scope : guard::Marks::scopes_in(*state)) {
    const guard::Marks marks(state, scope);
    if (marks.all(guard::Kind::tag).empty()) continue;
    const bool is_own = std::ranges::any_of(backends, [&](const BackendPointer& backend) {
      return backend->counter_location().scope.name() == scope;
    });
    if (is_own && !is_fallback) return {};  // The node has served from the named store before.
    // Marks from SQLite are ignored, so that a node that began there can move to a shared store.
    if (const std::string_view source = cut(cut(scope, '-').second, '-').first; source != "sqlite")
      former = fmt::format("{} on {}", source, fmt::join(marks.hosts(), ","));
  }
  if (former.empty()) return {};
  return bad_setting(
      "this node has taken its ranges from {}, and its tags could start again from 1 on the store "
      "that is named now. Check db and segment.source; or, if the move is meant, give the node a "
      "new state directory{}. The store named now is {}",
      former, is_fallback ? ", or set db to sqlite: to keep this one" : "",
      backends.front()->counter_location().description);
}

OpenedScheme open_segments(Node& node) {
  const Settings& settings = node.settings();
  if (node.counter_backends().empty()) {
    logger().info("{}", segments_off().detail);
    return segments_off();
  }
  SegmentState& state = node.segments();
  std::vector<RangeSourceFactory> sources;
  for (const BackendPointer& backend : node.counter_backends()) {
    const TagStoreFactory connect = TRY(backend->open_counters());
    logger().info("ranges come from {}", backend->counter_location().description);
    const auto protection = std::make_shared<Protection>(settings.segment, *node.guard_of(*backend),
                                                         state.guard_events);
    state.stores.push_back(protection);
    sources.push_back(store_sources(connect, protection));
  }
  const auto on_break = [&](const std::function<void()>& wake) {
    for (const auto& store : state.stores) store->guard.set_listing_wakeup(wake);
  };
  auto service = std::make_unique<SegmentService>(settings.segment, ticket_server_sources(sources),
                                                  node.timer());
  // No other listing may begin until the first has ended.
  const auto was_woken = std::make_shared<std::atomic<bool>>();
  on_break([was_woken] { *was_woken = true; });
  TRY(service->start());
  on_break([&started = *service] { started.list_soon(); });
  if (*was_woken) service->list_soon();
  state.running = service.get();
  return OpenedScheme(std::move(service));
}

}  // namespace leafd
