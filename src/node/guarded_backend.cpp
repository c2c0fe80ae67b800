#include "node/guarded_backend.h"

#include "embedded.h"
#include "node/node.h"
#include "node/state.h"

namespace leafd {
namespace {

guard::TagTable to_tag_table(const std::shared_ptr<TagStore>& tags) {
  if (!tags) return {};
  return {[tags]() -> Result<guard::Counters> { return to_counters(TRY(tags->list()).rows); },
          [tags](const std::string& tag, const guard::Mark& mark) {
            return put_back(*tags, tag, mark);
          }};
}

}  // namespace

guard::MarkScope GuardedBackend::scope() const {
  guard::MarkScope scope = backend->counter_location().scope;
  if (!backend->keeps_counters()) scope.identity.insert(scope.identity.begin(), "serials");
  return scope;
}

std::string GuardedBackend::description() const {
  return backend->keeps_counters() ? backend->counter_location().description : backend->name();
}

Result<OpenStore> open_store(Node& node, const GuardedBackend& guarded, bool may_create) {
  OpenStore store{guarded, node.settings(), nullptr, nullptr};
  if (!node.settings().segment.marks_only)
    store.records = TRY(guarded.backend->open_records({guarded.has_serials, may_create}));
  if (guarded.backend->keeps_counters()) store.tags = TRY(guarded.backend->open_counters())();
  return store;
}

Result<std::unique_ptr<RunningGuard>> RunningGuard::start(Node& node,
                                                          const GuardedBackend& guarded) {
  OpenStore store = TRY(open_store(node, guarded, /*may_create=*/true));
  const StatePointer state = TRY(node.state());
  auto marks = guard::Marks::open(state, guarded.scope());
  adopt_released_serials(*state, guarded, *marks);
  const bool has_records = store.records != nullptr;
  auto running = std::make_unique<RunningGuard>(
      Options{node.address(), std::string(embedded::version), node.settings().segment.refresh,
              guarded.has_serials, guarded.serials},
      std::move(marks), std::move(store.records), to_tag_table(store.tags));
  if (!has_records) return running;

  // A store that is down, or that only some requests need, does not keep the node from starting.
  const auto checked = when_settled([&] { return running->check(); });
  const bool is_needed =
      store.tags || (!guarded.serials.empty() && checked.failed_with(ErrorCode::bad_schema));
  if (is_needed && checked.needs_operator()) return checked.error();
  running->poller_.run_by(Clock::now() + 100ms);
  return running;
}

RunningGuard::~RunningGuard() {
  poller_.stop();
  sign_off();
}

void RunningGuard::cancel() {
  poller_.cancel();
  set_listing_wakeup([] {});
}

guard::Counters to_counters(const std::vector<TagRow>& rows) {
  guard::Counters counters;
  // A row that cannot be read shows no loss, and must not be put back.
  for (const TagRow& row : rows) counters[row.name] = row.max_id < 0 ? int64_max : row.max_id;
  return counters;
}

Status put_back(TagStore& tags, const std::string& tag, const guard::Mark& mark) {
  TRY(tags.add({tag, std::max<std::int64_t>(mark.highest - 1, 1), mark.step}));
  TagOptions options = TRY(tags.find_one(tag)).value_or(TagRow()).options;
  if (!mark.is_floored || options.clock_floor) return {};
  options.clock_floor = true;
  return tags.set_options(tag, options);
}

}  // namespace leafd
