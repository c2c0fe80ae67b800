#include "app/doctor.h"

#include <fmt/core.h>

#include "app/tag_checks.h"
#include "app/time_schemes.h"
#include "base/state_dir.h"
#include "base/text.h"
#include "store/redis/server.h"

namespace leafd::app {
namespace {

using Level = Finding::Level;

bool is_failure(const Finding& finding) {
  return finding.level == Level::failure;
}

// Returns the number of failures.
std::int64_t print(const std::vector<Finding>& findings) {
  for (const auto& [level, topic, text] : findings) {
    constexpr std::array labels{"ok", "WARN", "FAIL"};
    fmt::print("  {:<5} {:<12} {}\n", labels.at(static_cast<std::size_t>(level)), topic, text);
  }
  return std::ranges::count_if(findings, is_failure);
}

}  // namespace

Status doctor(const Settings& settings) {
  const Result<std::vector<Store>> stores = configured_stores(settings);
  if (!stores) return stores.error();
  if (stores->empty() && settings.registry == Registry::off && !settings.redis.is_set())
    return segments_off();
  if (settings.registry == Registry::db && std::holds_alternative<SqliteUrl>(settings.db)) {
    if (Status created = create_state_dir(settings.state_dir); !created) return created;
  }
  std::int64_t failures = 0;
  for (const Store& configured : *stores) {
    fmt::print("{}\n", configured.description);
    const std::shared_ptr<TagStore> store = configured.open();
    const std::int64_t set_up_failures = print(store->examine());
    failures +=
        set_up_failures > 0 ? set_up_failures : print(examine_tags(settings, configured, *store));
  }
  for (const snowflake::Options* options : {&settings.snowflake, &settings.uid}) {
    if (settings.registry == Registry::off) break;
    fmt::print("{} IDs, with worker ids from {}\n", options->scheme, describe_registry(settings));
    failures += print(examine_scheme(settings, *options));
  }
  if (settings.redis.is_set()) {
    fmt::print("serials and locks on {}\n", describe(settings.redis));
    failures += print(redis::examine(settings.redis, redis::Use::serials_and_locks));
  }
  std::fflush(stdout);
  if (failures == 0) return {};
  return Error{ErrorCode::store_unavailable, fmt::format("{} of the checks failed", failures)};
}

}  // namespace leafd::app
