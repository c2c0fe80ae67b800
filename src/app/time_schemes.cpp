#include "app/time_schemes.h"

#include <fmt/core.h>

#include "base/text.h"
#include "store/mysql/registry.h"
#include "store/sqlite/registry.h"

namespace leafd::app {
namespace {

using snowflake::Roster;
using snowflake::WorkerRegistry;
using snowflake::WorkerRow;
using Level = Finding::Level;

class NoRegistry final : public WorkerRegistry {
 public:
  Status enrol(const std::string& /*layout*/) override { return off(); }
  Result<Roster> read() override { return off(); }
  Result<bool> replace(std::int64_t /*worker*/, const std::optional<WorkerRow>& /*old*/,
                       const WorkerRow& /*row*/) override {
    return off();
  }

 private:
  static Error off() {
    return {ErrorCode::disabled,
            "snowflake and uid IDs are off; set snowflake.registry, and give all nodes the same db "
            "or zookeeper"};
  }
};

Result<std::unique_ptr<WorkerRegistry>> configured_registry(const Settings& settings,
                                                            const std::string& scheme,
                                                            mysql::PrimaryFinders& primaries) {
  switch (settings.registry) {
    case Registry::db:
      if (const auto* url = std::get_if<MysqlUrl>(&settings.db)) {
        const auto primary = primaries.of(*url);
        if (!primary) return primary.error();
        return mysql::worker_registry(*primary, scheme);
      }
      return sqlite::worker_registry(std::get<SqliteUrl>(settings.db).file, scheme);
    case Registry::zookeeper:
      return zookeeper::worker_registry(settings.zookeeper, scheme);
    case Registry::fixed:
      return snowflake::static_registry(settings.worker_id);
    case Registry::off:
      break;
  }
  return std::unique_ptr<WorkerRegistry>(std::make_unique<NoRegistry>());
}

Finding examine_registry(const Settings& settings, const snowflake::Options& options) {
  mysql::PrimaryFinders primaries(settings.state_dir, mysql::PrimaryFinders::Access::read);
  const auto registry = configured_registry(settings, options.scheme, primaries);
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

Finding examine_ceiling(const Settings& settings, const snowflake::Options& options) {
  const Result<std::int64_t> ceiling_ms =
      snowflake::CeilingFile(settings.state_dir, options).read();
  if (!ceiling_ms) return {Level::failure, "ceiling", ceiling_ms.error().detail};
  if (*ceiling_ms - unix_ms() <= options.lease_ms + options.max_borrow_ms + options.max_skew_ms)
    return {Level::ok, "ceiling", "it is within reach of the clock"};
  return {Level::failure, "ceiling",
          fmt::format(
              "it stands at {} UTC, far ahead of the clock; see Clocks in docs/time-based-ids.md",
              snowflake::format_time(*ceiling_ms))};
}

}  // namespace

Result<std::unique_ptr<snowflake::Service>> open_scheme(const Settings& settings,
                                                        const snowflake::Options& options,
                                                        mysql::PrimaryFinders& primaries) {
  auto registry = configured_registry(settings, options.scheme, primaries);
  if (!registry) return registry.error();
  return snowflake::Service::open(options, std::move(*registry), settings.state_dir);
}

std::string describe_registry(const Settings& settings) {
  if (settings.registry == Registry::zookeeper) {
    return fmt::format("ZooKeeper at {}, under {}", settings.zookeeper.hosts,
                       in_quotes(zookeeper::numbering_path(settings.zookeeper)));
  }
  if (settings.registry == Registry::fixed)
    return "snowflake.worker_id; a restart without this state directory can repeat IDs";
  const auto* url = std::get_if<MysqlUrl>(&settings.db);
  return url != nullptr ? describe(*url) : "the SQLite file, which is for one node only";
}

std::vector<Finding> examine_scheme(const Settings& settings, const snowflake::Options& options) {
  const Finding registry = examine_registry(settings, options);
  std::vector<Finding> findings{examine_layout(options.layout), registry,
                                examine_ceiling(settings, options)};
  // Both schemes use one ensemble, so its servers are tried only once.
  if (settings.registry == Registry::zookeeper && options.scheme == settings.snowflake.scheme &&
      registry.level != Level::failure) {
    for (const std::string& server : zookeeper::unreachable_servers(settings.zookeeper)) {
      findings.push_back({Level::warning, "servers",
                          server + " does not answer; bring it back before another one fails"});
    }
  }
  return findings;
}

}  // namespace leafd::app
