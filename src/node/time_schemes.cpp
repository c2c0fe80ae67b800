// Opens and examines the two time-based schemes, snowflake and uid.

#include "base/log.h"
#include "base/text.h"
#include "node/node.h"
#include "schemes/snowflake/service.h"

namespace leafd {
namespace {

using snowflake::Roster;
using Level = Finding::Level;

// A restarted node begins above its last ceiling. So its IDs keep rising even if it gets another
// worker id, and do not repeat with a static one. The entry is the layout, a space and the ceiling.
Result<snowflake::SavedCeiling> saved_ceiling(Node& node, const snowflake::Options& options) {
  const StatePointer state = TRY(node.state());
  const std::string layout = to_string(options.layout);
  const std::string entry = state->get(options.scheme, "ceiling");
  if (!entry.empty() && cut(entry, ' ').first != layout) {
    return Error{
        ErrorCode::bad_state_file,
        "this node has issued {0} IDs of the layout {1}, which could clash with those of {2}; "
        "set that layout, or run `leafd forget {0}` if the old IDs do not matter",
        options.scheme, in_quotes(cut(entry, ' ').first), layout};
  }
  const auto write = [state, layout, scheme = options.scheme](std::int64_t ceiling_ms) {
    state->set(scheme, "ceiling", fmt::format("{} {}", layout, ceiling_ms));
    return state->save();
  };
  return snowflake::SavedCeiling{parse_integer(cut(entry, ' ').second).value_or(0), write};
}

// Only reads the registry, and does not lease a worker id.
Finding examine_registry(Backend& backend, const Settings& settings,
                         const snowflake::Options& options) {
  const Result<RegistryPointer> registry = backend.open_registry(options.scheme);
  const Result<Roster> roster = registry ? (*registry)->read() : registry.error();
  if (roster.failed_with(ErrorCode::disabled))
    return {Level::warning, "registry", roster.error().detail};
  if (!roster) return {Level::failure, "registry", roster.error().detail};
  if (const std::int64_t worker = roster->assigned.value_or(roster->next_worker);
      settings.registry == Registry::zookeeper && worker >= options.layout.workers()) {
    return {Level::failure, "registry",
            fmt::format("this node gets the number {}, and the layout has only {} worker ids; see "
                        "ZooKeeper in docs/time-based-ids.md",
                        worker, options.layout.workers())};
  }
  if (roster->layout.empty()) return {Level::ok, "registry", "this node will enrol on first use"};
  if (roster->layout != to_string(options.layout)) {
    return {Level::failure, "registry",
            fmt::format("it has another layout; set {}.layout to {}", options.scheme,
                        in_quotes(roster->layout))};
  }
  const std::int64_t skew_ms = std::abs(unix_ms() - roster->clock_ms);
  if (skew_ms <= options.max_skew_ms) return {Level::ok, "registry", "its layout and clock agree"};
  return {Level::warning, "registry",
          fmt::format("its clock and this machine's are {} ms apart; set them right", skew_ms)};
}

Finding examine_layout(const snowflake::Layout& layout) {
  constexpr std::int64_t year_ms = 365LL * 86'400'000;
  const std::int64_t left_ms = layout.end_ms() - unix_ms();
  const std::string end = fmt::format("{} runs out on {}", to_string(layout),
                                      cut(snowflake::format_time(layout.end_ms()), ' ').first);
  if (left_ms > year_ms) return {Level::ok, "layout", end};
  return {left_ms > 0 ? Level::warning : Level::failure, "layout", end + "; move to another"};
}

Finding examine_ceiling(Node& node, const snowflake::Options& options) {
  const Result<snowflake::SavedCeiling> ceiling = saved_ceiling(node, options);
  if (!ceiling) return {Level::failure, "ceiling", ceiling.error().detail};
  if (ceiling->ms - unix_ms() <= options.lease_ms + options.max_borrow_ms + options.max_skew_ms)
    return {Level::ok, "ceiling", "it is not too far ahead of the clock"};
  return {Level::failure, "ceiling",
          fmt::format(
              "it stands at {} UTC, far ahead of the clock; see Clocks in docs/time-based-ids.md",
              snowflake::format_time(ceiling->ms))};
}

}  // namespace

OpenedScheme open_time_scheme(Node& node, const snowflake::Options& options) {
  Backend& backend = *TRY(node.registry());
  RegistryPointer registry = TRY(backend.open_registry(options.scheme));
  logger().info("{} worker ids come from {}", options.scheme, backend.describe_registry());

  const snowflake::SavedCeiling saved = TRY(saved_ceiling(node, options));
  return OpenedScheme(std::make_unique<snowflake::Service>(options, std::move(registry), saved,
                                                           node.guard_of(backend), node.timer()));
}

Checkups examine_time_scheme(Node& node, const snowflake::Options& options) {
  Backend& backend = *TRY(node.registry());
  const Settings& settings = node.settings();
  const Finding registry = examine_registry(backend, settings, options);
  Checkup checkup{
      fmt::format("{} IDs, with worker ids from {}", options.scheme, backend.describe_registry()),
      {examine_layout(options.layout), registry, examine_ceiling(node, options)}};
  // Both schemes use the same servers, so those are examined only once.
  if (options.scheme == settings.snowflake.scheme && registry.level != Level::failure)
    std::ranges::copy(backend.examine(), std::back_inserter(checkup.findings));
  return std::vector{checkup};
}

}  // namespace leafd
